import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export const TOKEN = 'forge-token-123';

/** "Create a commit status" of GitHub's REST API. */
function github({ url, headers }, body) {
  const commit = /^\/api\/repos\/acme\/deploy\/statuses\/([0-9a-f]{40})$/.exec(url)?.[1];
  if (!headers['user-agent']) return { code: 403 };
  if (headers.authorization !== `Bearer ${TOKEN}`) return { code: 401, message: 'Bad credentials' };
  if (!commit) return { code: 404 };
  if (!['error', 'failure', 'pending', 'success'].includes(body.state) || body.description.length > 140)
    return { code: 422 };
  return { code: 201, status: { commit, ...body } };
}

/** "Set the pipeline status of a commit" of GitLab's. */
function gitlab({ url, headers }, { name, ...body }, taken) {
  const commit = /^\/api\/projects\/acme%2Fdeploy\/statuses\/([0-9a-f]{40})$/.exec(url)?.[1];
  if (headers['private-token'] !== TOKEN) return { code: 401, message: '401 Unauthorized' };
  if (!commit) return { code: 404 };
  if (!['pending', 'running', 'success', 'failed', 'canceled'].includes(body.state)) return { code: 400 };
  const before = taken.findLast((status) => status.commit === commit && status.context === name);
  if (before?.state === 'pending' && body.state === 'pending') {
    return { code: 400, message: 'Cannot transition status via :enqueue from :pending' };
  }
  return { code: 201, status: { commit, context: name, ...body } };
}

/** A forge on loopback. Whatever is pushed on `faults` answers the next requests instead. */
export async function startForge(provider) {
  const statuses = [];
  const requests = [];
  const faults = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const { code, headers, message, status } = faults.shift() ?? { github, gitlab }[provider](request, body, statuses);
    requests.push({ url: request.url, code, time: Date.now() });
    if (status) statuses.push(status);
    response
      .writeHead(code, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify(status ?? { message }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    apiUrl: `http://127.0.0.1:${server.address().port}/api/`,
    statuses,
    requests,
    faults,
    close: () => server.close(),
  };
}
