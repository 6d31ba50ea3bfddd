// Rollbacks beside real controllers. A word in an image decides what its pods do.
import { expect, test } from 'vitest';
import { daemonSite, runDaemon } from '../daemon/harness.js';
import { createSite, deployment, eventually, faultProxy, job, statefulSet } from '../support/index.js';
import { liveImage } from './support.js';

const web = (tag, name = 'web') => deployment(name, { image: `${name}:${tag}` });
const migration = (tag) =>
  job('migrate', { image: `migrate:${tag}`, backoffLimit: 0 }, { annotations: { 'trueup.dev/hook': 'pre-sync' } });

async function ship(site, files, args = ['sync'], status = 0) {
  const commit = site.commit(files);
  await site.report(args, { status });
  return commit;
}

test('after two bad releases it goes to the healthy one, says why, and waits for no sick dependency', async () => {
  const config = { apps: { db: { path: 'db' } } };
  const site = await createSite({ controllers: true, config, app: { depends_on: ['db'] } });
  site.configure({ apps: { db: { namespace: site.namespace } } });
  const good = await ship(site, { 'db/db.yaml': web(1, 'db'), 'app/web.yaml': web(1) }, ['sync', '--wait']);
  for (const tag of ['crash1', 'crash2']) await ship(site, { 'app/web.yaml': web(tag) });
  await ship(site, { 'db/db.yaml': web('crash', 'db') }, ['sync', 'db']);

  for (const how of [['--hold'], ['deploy/web']]) {
    const { edit } = await site.report(['rollback', 'shop', ...how, '--dry-run']);
    expect(edit.to.commit).toBe(good);
  }

  // Without the record it would go to the first bad release. The holds are read by name, and stay readable.
  const listsState = ({ path }) => path.includes('/configmaps?');
  const proxy = await faultProxy(site.cluster, (request) =>
    listsState(request) && proxy.requests.filter(listsState).length <= 2
      ? { status: 403, reason: 'Forbidden' }
      : undefined,
  );
  site.routeThrough(proxy);
  expect((await site.report(['rollback', 'shop'], { status: 1 })).edit).toBeUndefined();
  proxy.hook = undefined;

  const { edit } = await site.report(['rollback', 'shop']);
  expect(edit).toMatchObject({ result: 'done', to: { commit: good } });
  expect(edit.why).toMatch(`${good.slice(0, 7)} is the last earlier revision that was seen healthy`);
  expect(await liveImage(site)).toBe('web:1');
});

test('it leaves the live release, not one that never got out, and --skip-hooks runs no migration', async () => {
  const site = await createSite({ controllers: true, app: { wait: true } });
  const release = (tag, migrate) => ({ 'app/web.yaml': web(tag), 'app/migrate.yaml': migration(migrate) });
  const first = await ship(site, release(1, 1));
  await ship(site, release(2, 2));
  await ship(site, release(3, 'fail'), ['sync'], 1);

  const preview = await site.report(['rollback', 'shop', '--dry-run']);
  expect([preview.edit.to.commit, preview.actions]).toEqual([first, ['hook Job migrate', 'update Deployment web']]);
  const { edit, actions } = await site.report(['rollback', 'shop', '--hold', '--skip-hooks']);
  expect([edit.result, edit.to.commit, actions]).toEqual(['done', first, ['update Deployment web']]);
  expect(await liveImage(site)).toBe('web:1');
  expect((await site.report()).actions).toEqual([]);
  // Release 2 was healthy too, but a further pin never goes forward.
  expect((await site.report(['rollback', 'shop', '--hold'], { status: 1 })).errors[0].code).toBe('unknown-revision');
});

test('a daemon that waits for the bad release gives way, and obeys --skip-hooks too', async () => {
  const app = { wait: true, timeout: '1h' };
  const site = await daemonSite({ controllers: true, app, daemon: { leader_election: false } });
  const good = await ship(site, { 'app/web.yaml': web(1), 'app/migrate.yaml': migration(1) });
  site.commit({ 'app/web.yaml': web('slow9999') });
  const daemon = await runDaemon(site);
  await eventually(async () => (await liveImage(site)) === 'web:slow9999');
  const { uid } = (await site.get('Job', 'migrate')).metadata;

  const { edit } = await site.report(['rollback', 'shop', '--skip-hooks']);
  expect(edit).toMatchObject({ result: 'done', to: { commit: good } });
  await daemon.until({ state: 'synced', health: 'healthy', revision: edit.commit });
  expect([await liveImage(site), (await site.get('Job', 'migrate')).metadata.uid]).toEqual(['web:1', uid]);
});

test("a StatefulSet's pod that crashes on the bad image is deleted as previewed, or else named", async () => {
  const site = await createSite({ controllers: true });
  const db = (tag) => ({ 'app/db.yaml': statefulSet('db', { image: `db:${tag}`, replicas: 2 }) });
  const imageOfPod = async () => (await site.get('Pod', 'db-1'))?.spec.containers[0].image;
  const breakIt = async () => {
    await ship(site, db('crash'));
    await eventually(async () => (await imageOfPod()) === 'db:crash');
  };
  const good = await ship(site, db(1), ['sync', '--wait']);
  await breakIt();
  const preview = await site.report(['rollback', 'shop', 'sts/db', '--dry-run']);
  expect(preview.changes[0].notes.join()).toContain('these are deleted: db-1');
  expect((await site.report(['rollback', 'shop', 'sts/db', '--wait'])).edit.result).toBe('done');
  expect(await imageOfPod()).toBe('db:1');

  site.git('pull', '-q', 'origin', 'main');
  await breakIt();
  await ship(site, db(1));
  const { edit, errors } = await site.report(['rollback', 'shop', '--to', good], { status: 1 });
  expect(edit.result).toBe('incomplete');
  expect(errors[0].message).toContain(`kubectl delete pod -n ${site.namespace} db-1`);
});
