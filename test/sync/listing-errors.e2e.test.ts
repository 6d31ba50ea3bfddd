import { expect, it } from 'vitest';
import { syncInProcess } from '../reconcile/cases/story.js';
import { configMap, createSite } from '../support/index.js';

it('a listing error fails the named apps that it is about, and none whose name is merely in its text', async () => {
  const site = await createSite();
  const { namespace } = site;
  site.configure({
    apps: { app: { path: 'other', namespace } },
    app_sets: { teams: { glob: 'teams/{team}', name: `\${team}`, namespace } },
  });
  site.commit({
    'app/a.yaml': configMap('one'),
    'other/a.yaml': configMap('two'),
    'teams/Bad Name/a.yaml': configMap('three'),
    'teams/shop/a.yaml': configMap('four'),
  });
  const errorsOf = async (...apps) => (await syncInProcess(site, { dryRun: true, apps })).errors;
  expect(await errorsOf()).toMatchObject([
    { code: 'bad-folder', message: expect.stringContaining('app') },
    { code: 'name-collision' },
  ]);
  expect(await errorsOf('app')).toEqual([]);
  expect(await errorsOf('shop')).toMatchObject([{ code: 'name-collision', apps: ['shop'] }]);
});
