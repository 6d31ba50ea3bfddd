import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { chartSite, holder } from '../../render/helm/charts.js';

// Format 1, as it was stored for the template below. It must go on opening.
const STORED = {
  version: 1,
  revision: 1,
  time: '2026-01-01T00:00:00.000Z',
  output: '',
  values: [
    {
      generator: 'randAlpha',
      args: '41164c427f4cf681cc1b50eaf1a175e3574a1d015c6c90fbdaf77aea39d24086',
      file: 'templates/db.yaml',
      line: '6e32a2a1f8eb',
      turn: 0,
      value: 'storedword',
      places: [['Secret /db /data/word', '']],
    },
  ],
  ownObjects: {},
  carried: [],
  marks: { 0: { volatileAt: ['/stringData/word'] } },
};

test('remembered values open in format 1 and follow a renamed app, and a newer format is refused', async () => {
  const site = await chartSite(
    { db: holder('Secret', 'db', 'word: {{ randAlpha 10 | quote }}') },
    {},
    { app: { helm: { release: 'shop' } } },
  );
  await site.report();
  const [{ metadata }] = await site.memories();
  const store = (memory: object) =>
    site.cluster.patch('Secret', metadata.name, site.stateNamespace, {
      data: { 'release.json.gz': gzipSync(JSON.stringify(memory)).toString('base64') },
    });
  await store({ ...STORED, version: 2 });
  expect((await site.report(['sync', '--deep'], { status: 1 })).apps[0].errors).toMatchObject([
    { code: 'state-too-new' },
  ]);

  await store(STORED);
  const renamed = { path: 'app', namespace: site.namespace, previous_names: ['shop'], helm: { release: 'shop' } };
  site.configure({ apps: { shop: undefined, store: renamed } });
  await site.report();
  expect(await site.secret('db')).toEqual({ word: 'storedword' });
  expect((await site.memories()).map((secret) => secret.metadata.name)).toEqual([
    expect.stringContaining('release-store'),
  ]);
});
