import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crd, createSite, deployment, job, secret, sharedCluster, unique, writeFiles } from '../support/index.js';
import {
  container,
  headOf,
  hook,
  inRemote,
  liveImage,
  pushed,
  rollout,
  variable,
  WORKLOAD_REF,
  webYaml,
} from './support.js';

const kustomization = (fields) => ({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', ...fields });

test('set-env works on a custom Rollout, by its own template or through its workloadRef', async () => {
  const group = `${unique()}.test`;
  await sharedCluster().apply(crd(group, 'Rollout'));
  const site = await createSite({
    files: {
      'app/web.yaml': webYaml(),
      'app/rollouts.json': [
        rollout(group, 'my-rollout', { template: deployment('own').spec.template }),
        rollout(group, 'borrower', WORKLOAD_REF),
      ],
    },
  });
  await site.report();
  const before = headOf(site);

  const args = ['set-env', 'shop', 'rollouts/borrower', 'MY_VAR=yes'];
  const preview = await site.report([...args, '--dry-run']);
  expect(preview.edit).toMatchObject({
    result: 'planned',
    files: [{ path: 'app/web.yaml', diff: expect.stringContaining('+            - name: MY_VAR') }],
  });
  expect(preview.actions).toEqual(['update Deployment web']);
  expect(headOf(site)).toBe(before);

  const { status, said } = await site.run(args);
  expect(said).toMatch(/pods of Rollout \S+\/borrower will restart.*\nDone/);
  expect(status).toBe(0);
  expect(pushed(site, 'app/web.yaml')).toBe(webYaml({ env: variable('MY_VAR', '"yes"') }));
  expect(container(await site.get('Deployment', 'web')).env).toContainEqual({ name: 'MY_VAR', value: 'yes' });
  expect((await site.get(`Rollout.${group}`, 'borrower')).spec).toEqual(WORKLOAD_REF);

  const own = await site.report(['set-env', 'shop', `rollouts.${group}/my-rollout`, 'MY_VAR=my_val']);
  expect(own.edit).toMatchObject({ result: 'done', commit: headOf(site) });
  expect(container(await site.get(`Rollout.${group}`, 'my-rollout')).env).toEqual([
    { name: 'MY_VAR', value: 'my_val' },
  ]);
});

test('"already there" is said only when the cluster has it too', async () => {
  const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
  const before = headOf(site);
  const args = ['set-image', 'shop', 'deploy/web', 'main=web:1'];
  expect((await site.report(args)).edit.result).toBe('done');
  expect((await site.report(args)).edit).toMatchObject({ result: 'already-there', restarts: [] });
  expect(headOf(site)).toBe(before);
});

test('a change that does not reach the live object is no success', async () => {
  const site = await createSite({
    files: { 'app/web.yaml': webYaml() },
    app: { ignore: [{ pointers: ['/spec/template/spec/containers/0/image'] }] },
  });
  await site.report();
  const before = headOf(site);
  for (const mode of [['--dry-run'], []]) {
    const { edit, errors } = await site.report(['set-image', 'shop', 'deploy/web', 'main=web:2', ...mode], {
      status: 1,
    });
    expect([edit.result, edit.restarts, errors[0].code, headOf(site)]).toEqual(['refused', [], 'not-live', before]);
  }
  // With another change to the object pending, only reading it back can tell.
  site.commit({ 'app/web.yaml': webYaml({ replicas: 1 }) });
  const { edit, errors } = await site.report(['set-image', 'shop', 'deploy/web', 'main=web:2'], { status: 1 });
  expect(edit).toMatchObject({ result: 'incomplete', commit: headOf(site) });
  expect(errors).toMatchObject([{ code: 'not-live' }]);
});

test("a CronJob's running pods are said not to restart", async () => {
  const spec = { schedule: '0 0 * * *', jobTemplate: { spec: job('j').spec } };
  const cronJob = { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'nightly' }, spec };
  const site = await createSite({ files: { 'app/nightly.json': cronJob } });
  const { edit } = await site.report(['set-env', 'shop', 'cj/nightly', 'A=1']);
  expect(edit).toMatchObject({ result: 'done', restarts: [], warnings: [{ code: 'no-restart' }] });
});

test('a change that the server would refuse is not pushed', async () => {
  const site = await createSite({ files: { 'app/job.yaml': job('once') } });
  await site.report();
  const before = headOf(site);
  expect((await site.report(['set-env', 'shop', 'job/once', 'A=1'], { status: 1 })).edit.result).toBe('refused');
  expect(headOf(site)).toBe(before);
});

describe('pushing', () => {
  test('a push that loses a race is made again on the new head', async () => {
    const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
    writeFiles(site.work, { 'app/web.yaml': webYaml({ replicas: 3 }) });
    site.git('commit', '-qam', 'Scale up');
    site.git('push', '-q', 'origin', 'HEAD:refs/heads/rival');
    hook(site, 'pre-receive', 'rm "$0"; env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main rival');
    await site.report(['set-image', 'shop', 'deploy/web', '*=web:2']);
    expect(pushed(site, 'app/web.yaml')).toBe(webYaml({ replicas: 3, image: 'web:2' }));
    expect(inRemote(site, 'rev-parse', 'main^')).toBe(headOf(site, 'rival'));
    expect(await liveImage(site)).toBe('web:2');
  });

  test('a protected branch points to --push-branch, which stacks changes and asks no cluster', async () => {
    const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
    hook(site, 'update', 'test "$1" != refs/heads/main');
    const refused = await site.report(['set-env', 'shop', 'deploy/web', 'A=1'], { status: 1 });
    expect(refused.errors[0].message).toContain('--push-branch');
    for (const assignment of ['A=1', 'B=b']) {
      const { edit, events } = await site.report([
        'set-env',
        'shop',
        'deployment/web',
        assignment,
        '--push-branch',
        'review',
      ]);
      expect([edit.result, events]).toEqual(['pushed', []]);
    }
    expect(pushed(site, 'app/web.yaml', 'review')).toBe(webYaml({ env: variable('A', '"1"') + variable('B', 'b') }));
    expect(pushed(site, 'app/web.yaml')).toBe(webYaml());
    const preview = await site.run([
      'set-env',
      'shop',
      'deployment/web',
      'C=c',
      '--push-branch',
      'review',
      '--dry-run',
    ]);
    expect(preview.stdout).toContain('No server has judged this change');
  });

  test('a dry run fails as the real one does where the remote can be read and not written', async () => {
    const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
    // Only the receiving side reads this setting, and it stops at a bad one.
    inRemote(site, 'config', 'receive.denyDeletes', 'unreadable');
    const errorsOf = async (...flags) =>
      (await site.report([...flags, 'set-env', 'shop', 'deploy/web', 'A=1'], { status: 1 })).errors;
    const foreseen = await errorsOf('--dry-run');
    expect(foreseen).toMatchObject([{ message: expect.stringContaining('cannot push to') }]);
    expect(await errorsOf()).toEqual(foreseen);
  });

  test('the diff of a file shows nothing of a Secret beside the change', async () => {
    const text = `${JSON.stringify(deployment('web'))}\n---\n${JSON.stringify(secret('db', { pin: '4711' }))}\n`;
    const site = await createSite({ files: { 'app/all.yaml': text } });
    const { edit, said } = await site.report([
      'set-env',
      'shop',
      'deployment/web',
      'A=1',
      '--push-branch',
      'x',
      '--dry-run',
    ]);
    expect(edit.files).toMatchObject([{ path: 'app/all.yaml' }]);
    expect(said).not.toContain('"4711');
    expect(inRemote(site, 'branch', '--list', 'x')).toBe('');
  });
});

test('an overlay has its patch edited, and its base only while nothing else reads that', async () => {
  const patch = (env = '') =>
    `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n        - name: main\n          env:\n${env}`;
  const site = await createSite({
    files: {
      'base/web.yaml': webYaml(),
      'base/kustomization.yaml': kustomization({ resources: ['web.yaml'] }),
      'app/mode.yaml': patch(variable('MODE', 'patched')),
      'app/kustomization.yaml': kustomization({
        namePrefix: 'eu-',
        resources: ['../base'],
        patches: [{ path: 'mode.yaml' }],
      }),
    },
  });
  const setEnv = (...assignments) => site.report(['set-env', 'shop', 'deploy/eu-web', ...assignments]);
  await setEnv('MODE=test', 'A=a');
  site.configure({ apps: { other: { path: 'base', namespace: site.namespace } } });
  await setEnv('B=b');
  expect(pushed(site, 'base/web.yaml')).toBe(webYaml({ env: variable('A', 'a') }));
  expect(pushed(site, 'app/mode.yaml')).toBe(patch(variable('MODE', 'test') + variable('B', 'b')));
  expect(container(await site.get('Deployment', 'eu-web')).env.map(({ value }) => value)).toEqual(['test', 'b', 'a']);
});

test('an app on two clusters needs --all for a file that both read', async () => {
  const clusters = { eu: sharedCluster(0), us: sharedCluster(1) };
  const site = await createSite({ clusters, files: { 'app/web.yaml': webYaml() } });
  const args = ['set-image', 'shop', 'deploy/web', 'main=web:2'];
  expect((await site.report(args, { status: 2 })).errors[0].message).toMatch(/runs on eu, us.*--cluster.*--all/);
  expect((await site.report([...args, '--cluster', 'eu'], { status: 1 })).errors[0].message).toMatch(
    /also change shop on us/,
  );
  await site.report([...args, '--all']);
  expect(await Promise.all(Object.values(clusters).map((cluster) => liveImage(site, cluster)))).toEqual([
    'web:2',
    'web:2',
  ]);
});

test('a change to a folder of an app set is checked against its neighbours', async () => {
  const site = await createSite({
    app: false,
    config: { app_sets: { all: { glob: 'apps/{name}', name: '${name}' } } },
  });
  site.commit({ 'apps/cart/web.yaml': webYaml(), 'apps/broken/bad.yaml': 'a: [' });
  const args = ['set-env', 'cart', 'deployment/web', 'A=a', '--push-branch', 'review', '--dry-run'];
  expect((await site.report(args)).edit).toMatchObject({ files: [{ path: 'apps/cart/web.yaml' }], warnings: [] });
  symlinkSync('../cart/web.yaml', join(site.work, 'apps/broken/link.yaml'));
  site.commit({ 'apps/broken/bad.yaml': null });
  expect((await site.report(args, { status: 1 })).errors[0].message).toContain('would also change broken on lab');
});

test("a fault outside the app stops neither a change nor a rollback, and another app's workload is named", async () => {
  const site = await createSite({
    config: { app_interface: {}, apps: { rollouts: { path: 'rollouts' } } },
    files: {
      'app/web.yaml': webYaml(),
      'data/broken.yml': '{{{',
      'rollouts/r.json': rollout('example.test', 'r', WORKLOAD_REF),
    },
  });
  site.configure({ apps: { rollouts: { namespace: site.namespace } } });
  await site.run(['sync', 'shop']);
  const { edit } = await site.report(['set-image', 'shop', 'deploy/web', 'main=web:2']);
  expect(edit).toMatchObject({ result: 'done', warnings: [{ source: 'data/broken.yml:1' }] });
  expect((await site.report(['rollback', 'shop', '--hold'])).edit.result).toBe('done');
  expect(await liveImage(site)).toBe('web:1');
  expect((await site.run(['set-env', 'rollouts', 'rollout/r', 'A=1'])).said).toContain('"shop deployment/web"');
});

test('a mistyped app, kind, name or container gets a suggestion', async () => {
  const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
  const attempts = [
    [['shpo', 'deploy/web'], 'shop'],
    [['shop', 'deploymnet/web'], 'deployment'],
    [['shop', 'deploy/wbe'], 'deploy/web'],
    [['shop', 'deploy/web', '-c', 'mian'], 'main'],
  ];
  for (const [args, meant] of attempts) {
    const { status, stderr } = await site.run(['set-env', ...args, 'A=1']);
    expect([status, stderr]).toEqual([2, expect.stringContaining(`did you mean "${meant}`)]);
  }
});
