import { expect, test } from 'vitest';
import { isRewriteOf } from '../../src/actions/workload/rewritten-images.js';
import { ADMISSION, serveWebhook } from '../support/admission.js';
import { createSite, defer, deployment, eventually } from '../support/index.js';
import { headOf, liveImage } from './support.js';

/** A mutating webhook for the site's Deployments. `webhook.rewrite` maps the first container's image. */
async function imageWebhook(site, rewrite) {
  const webhook = { rewrite };
  const clientConfig = await serveWebhook(site.cluster, ({ object }) => {
    const value = webhook.rewrite(object.spec.template.spec.containers[0].image);
    return [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value }];
  });
  const kind = 'MutatingWebhookConfiguration';
  await site.cluster.apply({
    apiVersion: ADMISSION,
    kind,
    metadata: { name: site.name },
    webhooks: [
      {
        name: 'mirror.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig,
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
