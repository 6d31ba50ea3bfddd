import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { STAYS_OPEN } from './keep-alive.js';
import { defer } from './scratch.js';

export const ADMISSION = 'admissionregistration.k8s.io/v1';

/**
 * The `clientConfig` of a webhook on loopback. `decide(request)` gives nothing to allow it, a JSON patch to change
 * the object, or the `status` of a refusal.
 */
export async function serveWebhook({ info: { caFile } }, decide) {
  const tls = { cert: readFileSync(caFile), key: readFileSync(caFile.replace(/crt$/, 'key')) };
  const server = createServer({ ...tls, ...STAYS_OPEN }, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    const verdict = await decide(request);
    const response = Array.isArray(verdict)
      ? { allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(verdict)) }
      : { allowed: !verdict, status: verdict || undefined };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ ...review, response: { uid: request.uid, ...response } }));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  defer(() => server.close().closeAllConnections());
  return { url: `https://127.0.0.1:${server.address().port}/`, caBundle: tls.cert.toString('base64') };
}
