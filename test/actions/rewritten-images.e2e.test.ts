import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { isRewriteOf } from '../../src/actions/workload/rewritten-images.js';
import { createSite, defer, deployment, eventually } from '../support/index.js';
import { headOf, liveImage } from './support.js';

/** A mutating webhook for the site's Deployments. `webhook.rewrite` maps the first container's image. */
async function imageWebhook(site, rewrite) {
  const [key, cert] = ['key', 'crt'].map((suffix) => join(site.dir, `webhook.${suffix}`));
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=webhook -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync('openssl', [...request, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const webhook = { rewrite };
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (incoming, reply) => {
    const { request, ...review } = await json(incoming);
    const value = webhook.rewrite(request.object.spec.template.spec.containers[0].image);
    const patch = btoa(JSON.stringify([{ op: 'replace', path: '/spec/template/spec/containers/0/image', value }]));
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
    reply.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ ...review, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => void server.close());
  const kind = 'MutatingWebhookConfiguration';
  await site.cluster.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: site.name },
    webhooks: [
      {
        name: 'mirror.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle: readFileSync(cert, 'base64') },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': site.namespace } },
        rules: [
          { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'], operations: ['CREATE', 'UPDATE'] },
        ],
      },
    ],
  });
  defer(() => site.cluster.delete(kind, site.name));
  await eventually(async () => {
    const probe = await site.cluster.apply(deployment('probe', { image: 'probe:1' }), { namespace: site.namespace });
    return probe.spec.template.spec.containers[0].image !== 'probe:1';
  });
  return webhook;
}

test('an image that a webhook points at a mirror is done, and one that it undoes is refused before the push', async () => {
  const site = await createSite({ files: { 'app/web.yaml': deployment('web') } });
  const webhook = await imageWebhook(site, (image) => `mirror/${image.replace('mirror/', '')}`);
  await site.report();
  const setImage = (tag) => ['set-image', 'shop', 'deploy/web', `main=web:${tag}`];
  expect([(await site.report(setImage(2))).edit.result, await liveImage(site)]).toEqual(['done', 'mirror/web:2']);
  expect((await site.report(setImage(2))).edit.result).toBe('already-there');
  expect([(await site.report(['rollback', 'shop'])).edit.result, await liveImage(site)]).toEqual([
    'done',
    'mirror/web:1',
  ]);

  webhook.rewrite = () => 'mirror/web:1';
  const head = headOf(site);
  expect([(await site.report(setImage(3), { status: 1 })).edit.result, headOf(site)]).toEqual(['refused', head]);
});

test.each([
  ['cache.example.com:5000/library/web:2', 'web:2', true],
  ['mirror/acme-web:2', 'acme/web:2', true],
  ['mirror/web:latest', 'web', true],
  ['web:2@sha256:aa', 'web:2', true],
  ['web@sha256:aa', 'web:2', true],
  ['mirror/web:1', 'web:2', false],
  ['mirror/api:2', 'web:2', false],
  ['web:2@sha256:aa', 'web:2@sha256:bb', false],
])('%s is a rewrite of %s: %s', (stored, wanted, expected) => expect(isRewriteOf(stored, wanted)).toBe(expected));
