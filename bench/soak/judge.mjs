const MOST_MIB = 200;
const MOST_GROWTH = 1.1;
/** Less than this says nothing about a trend. */
const LEAST_SAMPLES = 120;

/** By the server's own log and clock: each write must come from whoever wrote the Lease last. */
export function overlappingWrites(audit) {
  const done = audit.filter(
    ({ responseStatus, requestURI }) => responseStatus?.code < 300 && !requestURI.includes('dryRun'),
  );
  done.sort((a, b) => (a.stageTimestamp < b.stageTimestamp ? -1 : 1));
  const overlapping = [];
  const writers = new Set();
  let [holder, total] = [undefined, 0];
  for (const { verb, user, objectRef, userAgent, stageTimestamp } of done) {
    if (userAgent.includes('leader-election')) {
      // A patch only passes a push on.
      if (objectRef.resource === 'leases' && verb !== 'patch') holder = user.username;
    } else if (!objectRef.apiGroup?.startsWith('auth')) {
      total++;
      writers.add(user.username);
      const what = `${verb} ${objectRef.resource}/${objectRef.name}`;
      if (user.username !== holder)
        overlapping.push(`${stageTimestamp}: ${what} by ${user.username} while ${holder} led`);
    }
  }
  return { total, writers: writers.size, overlapping };
}

function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The peak of any daemon, and the trend of the one that led longest: its middle third against its last. */
export function memoryVerdict(daemons) {
  const peak = Math.max(...daemons.map((daemon) => daemon.peak));
  const failures = peak > MOST_MIB ? [`memory peaked at ${peak.toFixed(0)} MiB, above ${MOST_MIB}`] : [];
  const [samples] = daemons.map((daemon) => daemon.whileLeading).sort((a, b) => b.length - a.length);
  const summary = `memory: peak ${peak.toFixed(0)} MiB; `;
  if (samples.length < LEAST_SAMPLES) return { failures, summary: `${summary}too short a run to show a trend` };
  const third = Math.floor(samples.length / 3);
  const [before, after] = [median(samples.slice(third, -third)), median(samples.slice(-third))];
  if (after > before * MOST_GROWTH) failures.push('memory is not flat');
  const trend = `${before.toFixed(0)} MiB in the middle third of the longest lead, ${after.toFixed(0)} MiB in the last`;
  return { failures, summary: summary + trend };
}
