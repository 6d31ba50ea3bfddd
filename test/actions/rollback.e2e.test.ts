import { describe, expect, test } from 'vitest';
import { daemonSite, runDaemon } from '../daemon/harness.js';
import { configMap, crd, createSite, faultProxy, sharedCluster, unique } from '../support/index.js';
import {
  container,
  headOf,
  hook,
  liveImage,
  pushed,
  rollout,
  variable,
  WORKLOAD_REF,
  webYaml,
  withoutGit,
} from './support.js';

/** A site that has synced each of these commits in turn. */
async function released(commits, options = {}) {
  const site = await createSite(options);
  const ids = [];
  for (const files of commits) {
    ids.push(site.commit(files));
    await site.report();
  }
  return { site, ids };
}

const images = (...tags) => tags.map((tag) => ({ 'app/web.yaml': webYaml({ image: `web:${tag}` }) }));

test('undoing a Rollout that has a workloadRef restores the referenced template, for good', async () => {
  const group = `${unique()}.test`;
  await sharedCluster().apply(crd(group, 'Rollout'));
  const site = await createSite({
    files: { 'app/web.yaml': webYaml(), 'app/rollout.yaml': rollout(group, 'front', WORKLOAD_REF) },
  });
  site.commit({ 'app/web.yaml': 'broken: [' });
  site.commit({ 'app/web.yaml': null, 'app/moved.yaml': webYaml({ image: 'web:2' }) });
  site.commit({ 'app/moved.yaml': webYaml({ image: 'web:3', env: variable('NEW', 'x') }) });
  site.commit({ 'app/moved.yaml': webYaml({ image: 'web:3', env: variable('NEW', 'x'), replicas: 2 }) });
  await site.report();
  const rollback = ['rollback', 'shop', 'rollout/front'];

  expect((await site.report(rollback)).edit.result).toBe('done');
  expect(pushed(site, 'app/moved.yaml')).toBe(webYaml({ image: 'web:2', replicas: 2 }));
  expect(container(await site.get('Deployment', 'web'))).toMatchObject({ image: 'web:2', env: [{ name: 'MODE' }] });
  expect((await site.get(`Rollout.${group}`, 'front')).spec).toEqual(WORKLOAD_REF);
  expect((await site.report()).actions).toEqual([]);

  expect((await site.report(['history', 'shop', 'rollout/front'])).revisions).toMatchObject([
    { number: 1, images: ['web:1'], current: false, live: false },
    { number: 2, images: ['web:2'], current: true, live: true },
    { number: 3, images: ['web:3'], current: false, live: false },
  ]);
  const unknown = await site.report([...rollback, '--to-revision', '4'], { status: 1 });
  expect(unknown.errors[0].message).toMatch(/no revision 4; it has 1 \(\w+\), 2 \(\w+, current\), 3/);

  expect((await site.report([...rollback, '--to-revision', '2'])).edit.result).toBe('already-there');
  await site.cluster.patch('Deployment', 'web', site.namespace, [
    { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'by-hand' },
  ]);
  expect((await site.report([...rollback, '--to-revision', '2'])).edit.result).toBe('done');
  expect(await liveImage(site)).toBe('web:2');
});

test('an image that a kustomization sets is rolled back there', async () => {
  const tagged = (tag) => ({
    'app/kustomization.yaml': `resources: [web.yaml]\nimages: [{name: web, newTag: v${tag}}]\n`,
  });
  const site = await createSite({ files: { ...tagged(1), 'app/web.yaml': webYaml() } });
  site.commit({ ...tagged(2), 'app/README.md': 'notes' });
  const { edit } = await site.report(['rollback', 'shop', 'deploy/web']);
  expect(edit.files).toMatchObject([{ path: 'app/kustomization.yaml' }]);
  expect(await liveImage(site)).toBe('web:v1');
});

test('a whole app goes back to what last ran, and other files stay', async () => {
  const { site, ids } = await released([{ ...images(1)[0], 'app/old.yaml': configMap('old') }]);
  site.commit(images(2)[0]);
  site.commit({ ...images(3)[0], 'app/old.yaml': null, 'app/new.yaml': configMap('new'), 'app/README.md': 'notes\n' });
  await site.report();
  const preview = await site.report(['rollback', 'shop', '--dry-run']);
  const { edit, actions } = await site.report(['rollback', 'shop']);
  expect(edit).toMatchObject({ result: 'done', to: { commit: ids[0] } });
  expect(actions).toEqual(['create ConfigMap old', 'delete ConfigMap new', 'update Deployment web']);
  expect(preview.actions).toEqual(actions);
  expect([await liveImage(site), pushed(site, 'app/README.md')]).toEqual(['web:1', 'notes\n']);
});

test('a rollback that a suspended object would escape is refused before it pushes or pins', async () => {
  const { site, ids } = await released(images(1, 2));
  await site.report(['suspend', 'shop', 'deploy/web']);
  for (const how of [[], ['--hold']]) {
    const { errors } = await site.report(['rollback', 'shop', ...how], { status: 1 });
    expect([errors[0].code, headOf(site)]).toEqual(['held', ids[1]]);
  }
});

test('a broken head does not stand in the way of history, or of going back', async () => {
  const { site, ids } = await released(images(1, 2));
  site.commit({ 'app/web.yaml': 'broken: [' });
  await site.report(['sync'], { status: 1 });
  expect((await site.report(['history', 'shop', 'deploy/web'])).revisions).toHaveLength(2);
  expect((await site.report(['rollback', 'shop'])).edit).toMatchObject({ result: 'done', to: { commit: ids[1] } });
  expect((await site.report(['rollback', 'shop', '--hold'])).edit.to).toEqual({ commit: ids[0] });
  expect(await liveImage(site)).toBe('web:1');
});

describe('--hold', () => {
  test('pins the app with no push, and a running daemon keeps it there until resume', async () => {
    const site = await daemonSite({ daemon: { leader_election: false } });
    const daemon = await runDaemon(site);
    const release = async (tag) => {
      const commit = site.commit(images(tag)[0]);
      await daemon.push();
      return commit;
    };
    const ids = [];
    for (const tag of [1, 2])
      ids.push((await daemon.until({ state: 'synced', revision: await release(tag) })).revision);
    hook(site, 'pre-receive', 'false');
    const args = ['rollback', 'shop', '--hold', '--reason', 'checkout is down'];
    expect((await site.run([...args, '--dry-run'])).stdout).toMatch(/Would hold.*would update Deployment/s);
    expect((await site.report(['status'])).apps[0].holds).toBeUndefined();
    expect((await site.report(args)).edit).toMatchObject({ result: 'done', to: { commit: ids[0] } });
    expect([await liveImage(site), headOf(site)]).toEqual(['web:1', ids[1]]);

    hook(site, 'pre-receive', 'true');
    const latest = await release(3);
    await daemon.until({ revision: ids[0], holds: [{ reason: 'checkout is down' }] });
    expect(await liveImage(site)).toBe('web:1');
    expect((await site.report(['set-env', 'shop', 'deploy/web', 'A=1'], { status: 1 })).errors[0].code).toBe('held');
    expect((await site.run(['resume', 'shop', '--dry-run'])).stdout).toMatch(/^ +\+.*web:3/m);
    await site.report(['resume', 'shop']);
    await daemon.push();
    await daemon.until({ state: 'synced', revision: latest });
    expect(await liveImage(site)).toBe('web:3');
  });

  test('is done, not already there, when another sync is the first to apply it', async () => {
    const { site, ids } = await released(images(1, 2));
    let placed = false;
    let overtaking: Promise<unknown>;
    const proxy = await faultProxy(site.cluster, async ({ headers, write }) => {
      if (!headers['user-agent'].includes('rollback')) return;
      if (placed) overtaking ??= site.report();
      placed ||= write;
      await overtaking;
    });
    site.routeThrough(proxy);
    const args = ['rollback', 'shop', '--hold', '--to', ids[0]];
    const { edit, actions } = await site.report(args);
    expect([edit.result, actions, await liveImage(site)]).toEqual(['done', [], 'web:1']);
    proxy.hook = undefined;
    expect((await site.report(args)).edit.result).toBe('already-there');
  });

  test('is placed from the history on the cluster when git is down, and says that it is not applied', async () => {
    const { site, ids } = await released(images(1, 2));
    withoutGit(site);
    const { edit, errors } = await site.report(['rollback', 'shop', '--hold'], { status: 1 });
    expect(edit).toMatchObject({ result: 'incomplete', to: { commit: ids[0] } });
    expect(errors[0].message).toContain('daemon');
    site.configure({ sources: { main: { url: site.remote } } });
    await site.report();
    expect(await liveImage(site)).toBe('web:1');
  });

  test('takes one cluster of a staged app back, and leaves the other', async () => {
    const clusters = { canary: sharedCluster(0), prod: sharedCluster(1) };
    const versions = ['1', '2'].map((version) => ({ 'app/c.yaml': configMap('c', { version }) }));
    const { site } = await released(versions, { clusters, app: { stages: [['canary'], ['prod']] } });
    await site.report(['rollback', 'shop', '--hold', '--cluster', 'prod']);
    const live = await Promise.all(
      Object.values(clusters).map((cluster) => cluster.get('ConfigMap', 'c', site.namespace)),
    );
    expect(live.map(({ data }) => data.version)).toEqual(['2', '1']);
  });
});
