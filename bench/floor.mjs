// The least that a first sync could cost: a dry run and then an apply of ready-made bodies, over one HTTP/2 connection.
// Usage: node floor.mjs KUBECONFIG REQUESTS
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';

// As many as trueup has.
const IN_FLIGHT = 32;

const [{ clusters, users }, { namespaces, objects }] = process.argv
  .slice(2)
  .map((file) => JSON.parse(readFileSync(file)));
const { server, 'certificate-authority': caFile } = clusters[0].cluster;
const session = connect(server, { ca: readFileSync(caFile) });

function apply({ path, body }, query) {
  return new Promise((resolve, reject) => {
    session
      .request({
        ':method': 'PATCH',
        ':path': `${path}?fieldManager=floor&force=true&fieldValidation=Strict${query}`,
        'content-type': 'application/apply-patch+yaml',
        authorization: `Bearer ${users[0].user.token}`,
      })
      .on('response', (headers) => headers[':status'] < 300 || reject(new Error(`${path}: ${headers[':status']}`)))
      .on('error', reject)
      .on('end', resolve)
      .resume()
      .end(body);
  });
}

async function applyAll(requests, query = '') {
  const queue = requests.values();
  const work = async () => {
    for (const request of queue) await apply(request, query);
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, work));
}

// A dry run needs its namespace to exist.
await applyAll(namespaces, '&dryRun=All');
await applyAll(namespaces);
await applyAll(objects, '&dryRun=All');
await applyAll(objects);
session.close();
