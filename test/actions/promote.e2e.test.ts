import { join } from 'node:path';
import { expect, test } from 'vitest';
import { promote } from '../../src/actions/promote/index.js';
import { setImage } from '../../src/actions/set-containers.js';
import { openCatalog } from '../../src/sync/catalog.js';
import { runPass } from '../../src/sync/pass.js';
import { helmRepository } from '../sources/servers.js';
import { createSite, eventuallyPasses, mustRun, writeFiles } from '../support/index.js';
import { transcriptOf } from '../support/transcript.js';
import { ann, bob, inProcess } from './in-process.js';
import { changedLines, chart, headOf, hook, inRemote, liveImage, pushed, webYaml, workload } from './support.js';

const OVERLAY = 'resources: [../base]\nimages:\n  - name: shop/web\n    newTag: v1 # released\n';

/** A site with the apps `staging` and `prod`, and the actions on them. */
async function stagingAndProd({ files, staging = {}, prod = {}, ...options }) {
  const site = await createSite({ ...options, app: false, files });
  const app = (path, keys) => ({ path, namespace: site.namespace, ...keys });
  site.configure({ apps: { staging: app('staging', staging), prod: app('prod', prod) } });
  const { act } = inProcess(site);
  return Object.assign(site, {
    async sync(more = {}) {
      const outcome = await act(async (session) =>
        runPass(session, await openCatalog(session), { dryRun: false, wait: true, ...more }),
      );
      expect(outcome.ok, JSON.stringify(outcome)).toBe(true);
    },
    promote: (more = {}, actor = ann) =>
      act((session) => promote(session, actor, { from: 'staging', to: 'prod', dryRun: false, ...more })),
    stage: (image, more = {}) =>
      act((session) =>
        setImage(session, ann, {
          app: 'staging',
          clusters: [],
          object: { kind: 'deployment', name: 'trial' },
          images: [`main=${image}`],
          dryRun: false,
          ...more,
        }),
      ),
  });
}

test("a release goes from a chart's values to an overlay, by one line, and only while it is healthy", async () => {
  const site = await stagingAndProd({
    controllers: true,
    staging: { helm: { values: ['/staging.yaml'] } },
    files: {
      ...chart(
        workload('{{ .Values.image.name }}:{{ .Values.image.tag }}', { name: 'trial' }),
        'image: {name: shop/web, tag: v0}\n',
        'staging',
      ),
      'staging.yaml': 'image:\n  tag: v1\n',
      'base/kustomization.yaml': 'resources: [web.yaml]\n',
      'base/web.yaml': workload('shop/web'),
      'prod/kustomization.yaml': OVERLAY,
    },
  });
  await site.sync();
  const { commit: staged } = await site.stage('shop/web:v2', { wait: true });
  await transcriptOf('docs/releases.md', site, 'promote').next();
  const preview = await site.report(['--dry-run', 'promote', 'staging@lab', 'prod']);
  expect(preview.changes).toMatchObject([{ action: 'update', name: 'web', verified: 'server' }]);
  expect([headOf(site), await liveImage(site)]).toEqual([staged, 'shop/web:v1']);

  // Two people confirm the same plan at once.
  const both = await Promise.allSettled([ann, bob].map((actor) => site.promote({ plan: preview.edit.plan }, actor)));
  expect(both.map(({ value, reason }) => value?.result ?? reason.code).sort()).toEqual(['done', 'plan-moved']);
  expect(inRemote(site, 'rev-parse', 'main^')).toBe(staged);
  expect([pushed(site, 'staging.yaml'), pushed(site, 'prod/kustomization.yaml')]).toEqual([
    'image:\n  tag: v2\n',
    OVERLAY.replace('v1', 'v2'),
  ]);
  expect(await liveImage(site)).toBe('shop/web:v2');

  const by = inRemote(site, 'log', '-1', '--format=%an <%ae>', 'main');
  const summary = 'Promote shop/web:v2 from staging@lab to prod@lab';
  expect(inRemote(site, 'log', '-1', '--format=%B', 'main')).toContain(
    `${summary}\n\nThis release is healthy in staging@lab, at commit ${staged}`,
  );
  const { actions, history } = await site.report(['history', 'prod']).then(({ said }) => JSON.parse(said));
  expect(actions).toMatchObject([
    { action: 'promote', by, summary, from: { app: 'staging', cluster: 'lab', revision: staged } },
  ]);
  expect(history[0].actor).toBe(by);
  const events = await site.cluster.list('Event', site.stateNamespace);
  expect(events.filter(({ reason }) => reason === 'Promote').map(({ message }) => message)).toEqual([
    `prod: ${summary}, by ${by}`,
  ]);

  const { commit: crashing } = await site.stage('shop/web:crash');
  await expect(site.promote()).rejects.toMatchObject({
    code: 'not-healthy',
    message: expect.stringContaining('trial'),
  });
  expect(headOf(site)).toBe(crashing);
});

const plain = (image, options) => webYaml({ image, ...options });
const trial = (image) => plain(image, { name: 'trial' }).replaceAll('app: web', 'app: trial');

test('what is promoted is what runs, once it has soaked, and exactly as planned', async () => {
  const site = await stagingAndProd({
    controllers: true,
    files: { 'staging/web.yaml': trial('web:2'), 'prod/web.yaml': plain('web:1') },
  });
  await site.sync();
  // Git is ahead in staging, with a release that nobody has seen run.
  site.commit({ 'staging/web.yaml': trial('web:3') });

  site.configure({ apps: { prod: { soak: '1h' } } });
  await expect(site.promote()).rejects.toMatchObject({
    code: 'not-soaked',
    message: expect.stringMatching(/for 1h yet.*(59m|1h).* is left/),
  });
  site.configure({ apps: { prod: { soak: '1ms' } } });

  const review = await site.promote({ pushBranch: 'release' });
  expect([review.result, pushed(site, 'prod/web.yaml', 'release')]).toEqual(['pushed', plain('web:2')]);

  const { plan } = await site.promote({ dryRun: true });
  site.commit({ 'unrelated.txt': 'a' });
  expect((await site.promote({ dryRun: true })).plan).toBe(plan);
  site.commit({ 'prod/web.yaml': plain('web:1', { replicas: 1 }) });
  await expect(site.promote({ plan })).rejects.toMatchObject({ code: 'plan-moved' });

  // Someone's commit lands between the push and the sync.
  site.commit({ 'prod/web.yaml': plain('web:1') });
  writeFiles(site.dir, { 'late.yaml': plain('web:2', { replicas: 2 }) });
  const late = `export GIT_INDEX_FILE=late; git read-tree main; git update-index --cacheinfo 100644,$(git hash-object -w ${join(site.dir, 'late.yaml')}),prod/web.yaml`;
  hook(
    site,
    'post-receive',
    `rm "$0"; ${late}; git update-ref refs/heads/main $(git -c user.name=late -c user.email=l@example.invalid commit-tree -p main -m Late $(git write-tree))`,
  );
  const overtaken = await site.promote();
  expect([overtaken.result, overtaken.outcome.apps[0].errors[0].code, await liveImage(site)]).toEqual([
    'incomplete',
    'plan-moved',
    'web:1',
  ]);

  await site.cluster.patch('Deployment', 'trial', site.namespace, {
    spec: { template: { spec: { containers: [{ name: 'main', image: 'web:hotfix' }] } } },
  });
  await eventuallyPasses(() => expect(site.promote()).rejects.toThrow(/does not run what was delivered.*trial/));
});

test("a fetched chart's version is promoted, with a lock file that Helm accepts", async () => {
  const repository = await helmRepository();
  for (const version of ['1.0.0', '1.1.0', '1.2.0']) await repository.publish(version);
  const umbrella = (version) =>
    `apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies:\n  - name: echo\n    version: ${version}\n    repository: ${repository.url}\n    tags: [a&b]\n`;
  const fetched = (version) => ({ helm: { chart: 'echo', repository: repository.url, version } });
  const site = await stagingAndProd({
    config: { remotes: [{ url: repository.url }] },
    staging: { ...fetched('1.1.0'), path: undefined },
    files: { 'prod/Chart.yaml': umbrella('1.0.0') },
  });
  const helm = (...args) => mustRun('helm', args, { cwd: join(site.work, 'prod'), env: { HOME: site.dir } });
  await helm('repo', 'add', 'own', repository.url);
  await helm('dependency', 'update');
  site.commit({ 'prod/charts': null });
  await site.sync();

  const report = await site.promote();
  expect([report.result, report.subject]).toEqual(['done', 'Promote echo 1.1.0 from staging@lab to prod@lab']);
  expect(changedLines(report)['prod/Chart.yaml']).toEqual(['-    version: 1.0.0', '+    version: 1.1.0']);
  expect((await site.get('ConfigMap', 'prod')).data.key).toBe('1.1.0 default');
  site.git('pull', '-q', 'origin', 'main');
  await helm('dependency', 'build', '--skip-refresh');

  site.configure({ apps: { prod: { ...fetched('1.0.0'), path: undefined } } });
  await expect(site.promote()).rejects.toThrow(/helm.version in config.toml.*Set it to 1.1.0/);
});
