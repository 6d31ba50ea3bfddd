import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';

const WRITES = ['create', 'update', 'patch', 'delete', 'deletecollection'];

/**
 * Follows an audit log from now on. The function gives all events so far of the named user, one a request.
 * The server logs a request before it ends its reply, so there is nothing to wait for.
 */
export function followAudit(file: string, username: string) {
  const size = () => (existsSync(file) ? statSync(file).size : 0);
  const needle = `"user":{"username":${JSON.stringify(username)}`;
  const events = new Map();
  let offset = size();
  let rest = Buffer.alloc(0);
  return () => {
    for (const end = size(); offset < end; ) {
      const chunk = Buffer.allocUnsafe(Math.min(end - offset, 16 << 20));
      const fd = openSync(file, 'r');
      const length = readSync(fd, chunk, 0, chunk.length, offset);
      closeSync(fd);
      offset += length;
      rest = Buffer.concat([rest, chunk.subarray(0, length)]);
      for (let cut = rest.indexOf(10); cut >= 0; cut = rest.indexOf(10)) {
        const line = rest.subarray(0, cut);
        rest = rest.subarray(cut + 1);
        if (!line.includes(needle)) continue;
        const event = JSON.parse(line.toString());
        // A watch is logged when it starts and again when it ends.
        if (!events.has(event.auditID)) events.set(event.auditID, event);
      }
    }
    return [...events.values()];
  };
}

export function isDryRun(event) {
  // For a delete the server obeys the body and ignores the query.
  if (event.verb.startsWith('delete') && event.requestObject) return Boolean(event.requestObject.dryRun?.length);
  return event.requestURI.includes('dryRun=All');
}

/** The requests that could have changed the cluster. */
export function writes(events) {
  const isReview = ({ objectRef }) => /^auth(orization|entication)\.k8s\.io$/.test(objectRef?.apiGroup ?? '');
  return events.filter((event) => WRITES.includes(event.verb) && !isDryRun(event) && !isReview(event));
}
