import { describe, expect, it } from 'vitest';
import { syncInProcess } from '../reconcile/cases/story.js';
import { configMap, createSite, deployment, eventually, job, rolledOut, writes } from '../support/index.js';

const hook = (name, phase) => job(name, {}, { annotations: { 'helm.sh/hook': phase } });
const time = '2026-01-01T00:00:00Z';
const COMPLETE = {
  startTime: time,
  completionTime: time,
  succeeded: 1,
  conditions: ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' })),
};

describe('a sync that takes more than one try', () => {
  it('lets a hook that outlasted the timeout run on, and goes by its result', async () => {
    const site = await createSite({
      app: { timeout: '1s' },
      files: { 'app/a.yaml': [configMap('settings'), hook('migrate', 'pre-install')] },
    });
    await site.report(['sync'], { status: 1 });
    const { uid } = (await site.get('Job', 'migrate')).metadata;
    await site.report(['sync'], { status: 1 });
    expect((await site.get('Job', 'migrate')).metadata.uid).toBe(uid);
    await site.cluster.setStatus('Job', 'migrate', site.namespace, COMPLETE);
    expect((await site.report()).actions).toEqual(['create ConfigMap settings', 'hook Job migrate']);
    expect((await site.get('Job', 'migrate')).metadata.uid).toBe(uid);
  });

  it('runs no hook for a plain adoption, and no install hook after one that did not get healthy', async () => {
    const site = await createSite({
      app: { wait: true, timeout: '1s' },
      files: {
        'app/a.yaml': deployment('web'),
        'app/b.yaml': [hook('wipe', 'pre-install'), hook('migrate', 'pre-upgrade')],
      },
    });
    await site.cluster.apply(deployment('web'), { namespace: site.namespace });
    expect((await site.report(['sync'], { status: 1 })).actions).toEqual(['adopt Deployment web']);
    site.commit({ 'app/a.yaml': deployment('web', { image: 'web:2' }) });
    expect((await site.report(['--dry-run', 'sync'])).actions).toEqual(['hook Job migrate', 'update Deployment web']);
  });
});

describe('on_error = "continue"', () => {
  it('says that a later wave waits for a refused object, and runs no hook for its sake', async () => {
    const marked = (name, annotations) => configMap(name, undefined, { annotations });
    const objects = [
      configMap('bad', { 'no good': '' }),
      marked('later', { 'trueup.dev/wave': '1' }),
      marked('notice', { 'trueup.dev/hook': 'pre-sync' }),
    ];
    const site = await createSite({ app: { on_error: 'continue' }, files: { 'app/a.yaml': objects } });
    const { changes, events } = await site.report(['sync'], { status: 1 });
    expect(changes.at(-1).notes).toEqual([`It waits until ConfigMap ${site.namespace}/bad is mended.`]);
    expect(writes(events)).toEqual([]);
  });

  it('still prunes for an app whose deletes revoke access', async () => {
    const site = await createSite({ app: { on_error: 'continue' }, files: { 'app/a.yaml': configMap('granted') } });
    await site.report();
    site.commit({ 'app/a.yaml': configMap('bad', { 'no good': '' }) });
    const select = (app) => Object.assign(app.policy, { revokes: true });
    expect((await syncInProcess(site, { select })).ok).toBe(false);
    expect(await site.get('ConfigMap', 'granted')).toBeUndefined();
  });
});

describe('a value of the wrong type', () => {
  it('is refused in plain words', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('c', { port: 80 }) } });
    const { errors } = await syncInProcess(site, { dryRun: true });
    expect(errors[0].message).toBe(`ConfigMap ${site.namespace}/c: .data.port: expected string, got 80`);
  });
});

describe('a named app', () => {
  it('does not fail for an app set that cannot be listed', async () => {
    const config = {
      sources: { lost: { url: 'nowhere.git' } },
      app_sets: { teams: { source: 'lost', glob: 'teams/{team}', name: 'team' } },
    };
    const site = await createSite({ app: { source: 'main' }, config, files: { 'app/a.yaml': configMap('one') } });
    expect((await site.report(['sync', 'shop'])).said).toContain('nowhere.git');
    await site.report(['sync'], { status: 1 });
  });
});

describe('a suspend', () => {
  it('stops a sync that is waiting between waves', async () => {
    const later = configMap('later', undefined, { annotations: { 'trueup.dev/wave': '1' } });
    const site = await createSite({ files: { 'app/a.yaml': [deployment('web'), later] } });
    const running = site.start(['sync']).exited;
    await eventually(() => site.get('Deployment', 'web'));
    await site.run(['suspend', 'shop']);
    await site.cluster.setStatus('Deployment', 'web', site.namespace, rolledOut);
    const { status, said } = await running;
    expect([status, await site.get('ConfigMap', 'later')]).toEqual([1, undefined]);
    expect(said).toContain('suspended by');
  });

  it('of a hook keeps it from running', async () => {
    const notice = configMap('notice', undefined, { annotations: { 'trueup.dev/hook': 'pre-sync' } });
    const site = await createSite({ files: { 'app/a.yaml': configMap('settings'), 'app/b.yaml': notice } });
    await site.report();
    expect((await site.run(['suspend', 'shop', 'configmap/notice'])).status).toBe(0);
    site.commit({ 'app/a.yaml': configMap('settings', { key: 'new' }) });
    expect((await site.report()).actions).toEqual(['update ConfigMap settings']);
  });
});

describe('a replacement', () => {
  it('keeps ignored values, and shows what other controllers lose', async () => {
    const annotations = { 'trueup.dev/recreate': 'true', 'trueup.dev/ignore': '/spec/replicas' };
    const web = deployment('web', { replicas: 2 }, { annotations });
    const site = await createSite({ files: { 'app/a.yaml': web } });
    await site.report();
    const patch = { metadata: { labels: { injected: 'yes' } }, spec: { replicas: 7 } };
    await site.cluster.patch('Deployment', 'web', site.namespace, patch, { manager: 'operator' });
    web.spec.selector.matchLabels = web.spec.template.metadata.labels = { app: 'other' };
    site.commit({ 'app/a.yaml': web });
    const { changes } = await site.report();
    expect((await site.get('Deployment', 'web')).spec.replicas).toBe(7);
    expect(changes).toMatchObject([{ action: 'replace', diff: expect.stringMatching(/^- +injected/m) }]);
  });
});
