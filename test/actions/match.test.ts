import { expect, test } from 'vitest';
import { imagesIn, matchImages } from '../../src/actions/promote/match.js';
import { parseImage } from '../../src/actions/workload/image.js';

/** Each workload is `NAME/CONTAINER=IMAGE`. */
function app(name, workloads) {
  const resources = workloads.map((text) => {
    const [, workload, container, image] = /^(.+?)\/(.+?)=(.*)$/.exec(text);
    const spec = { template: { spec: { containers: [{ name: container, image }] } } };
    return {
      source: 'a.yaml',
      resource: { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: workload }, spec },
    };
  });
  return { name, cluster: 'lab', resources };
}

const match = (from, to, keepsRepository) =>
  matchImages(imagesIn(app('staging', from)), app('prod', to), 'staging', keepsRepository);

test.each([
  ['one image under other names', ['trial/app=web:2'], ['a/main=web:1', 'b/job=web:1'], ['web:2', 'web:2'], []],
  [
    'two versions, by workload',
    ['staging-a/c=web:2', 'staging-b/c=web:3'],
    ['prod-b/c=web:1', 'prod-a/c=web:1'],
    ['web:3', 'web:2'],
    [],
  ],
  [
    'a second version that only TO has',
    ['db/c=pg:16'],
    ['db/c=pg:15', 'old/c=pg:9'],
    ['pg:16', 'pg:9'],
    ['not-promoted'],
  ],
  ['an image that was renamed', ['web/c=next:2'], ['web/c=web:1'], ['next:2'], ['other-repository']],
  ['another registry', ['a/c=one.test/web:2'], ['b/c=two.test/web:1'], ['one.test/web:2'], ['other-repository']],
  ['nothing alike', ['a/c=web:2'], ['b/c=redis:1'], [], ['not-promoted']],
])('%s', (_name, from, to, images, codes) => {
  const { wants, warnings } = match(from, to);
  expect([wants.map((want) => want.to), warnings.map(({ code }) => code)]).toEqual([images, codes]);
});

test('the repository can be kept', () => {
  const { wants, warnings } = match(['a/c=one.test/web:2@sha256:ab'], ['a/c=two.test:5000/web:1'], true);
  expect([wants[0].to, warnings]).toEqual(['two.test:5000/web:2@sha256:ab', []]);
});

test('counterparts that differ are refused by name', () => {
  expect(() => match(['a/c=web:2', 'b/c=web:3'], ['z/c=web:1'])).toThrow(/could become web:2 or web:3/);
});

test('an image from a secret is not promoted', () => {
  const from = app('staging', ['a/c=web:hidden']);
  from.resources[0].secretAt = ['/spec/template/spec/containers/0/image'];
  expect(imagesIn(from)).toEqual([]);
});

test.each([
  ['localhost:5000/a/b:1@sha256:ff', { registry: 'localhost:5000', repository: 'a/b', tag: '1', digest: 'sha256:ff' }],
  ['host:5000/b', { name: 'host:5000/b', tag: '' }],
  ['a/b', { registry: '', repository: 'a/b', basename: 'b' }],
])('the parts of %s', (text, parts) => {
  expect(parseImage(text)).toMatchObject(parts);
});
