import { expect, test } from 'vitest';
import { setEnv, setImage } from '../../src/actions/set-containers.js';
import { createSite, faultProxy } from '../support/index.js';
import { ann, bob, inProcess } from './in-process.js';
import { inRemote, liveImage, webYaml } from './support.js';

const web = { app: 'shop', clusters: [], dryRun: false, object: { kind: 'deployment', name: 'web' } };
const eventsOf = async (site) => (await site.cluster.list('Event', site.stateNamespace)).map(({ message }) => message);

test('two people who edit one workload at once both get their commit, their line of history and their Event', async () => {
  const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
  const { act, daemonPass, history } = inProcess(site);
  await daemonPass();
  const reports = await Promise.all([
    act((session) => setImage(session, ann, { ...web, images: ['main=web:2'] })),
    act((session) => setEnv(session, bob, { ...web, variables: ['FLAG=on'], containers: [] })),
  ]);
  expect(reports).toMatchObject([{ result: 'done' }, { result: 'done' }]);
  const [container] = (await site.get('Deployment', 'web')).spec.template.spec.containers;
  expect(container).toMatchObject({ image: 'web:2', env: expect.arrayContaining([{ name: 'FLAG', value: 'on' }]) });
  expect(inRemote(site, 'log', '--format=%an', 'main').split('\n').slice(0, -1).sort()).toEqual(['Ann', 'Bob']);
  expect((await history()).actions.map(({ by }) => by.slice(0, 3)).sort()).toEqual(['Ann', 'Bob']);
  expect(await eventsOf(site)).toHaveLength(2);
});

test('a command that dies between its push and its sync is finished by the next sync, once and in its name', async () => {
  const site = await createSite({ files: { 'app/web.yaml': webYaml() } });
  const { daemonPass, history } = inProcess(site);
  await daemonPass();
  const before = inRemote(site, 'rev-parse', 'main');
  const proxy = await faultProxy(site.cluster, () => {
    if (inRemote(site, 'rev-parse', 'main') === before) return undefined;
    void command.stop('SIGKILL');
    return 'hang';
  });
  site.routeThrough(proxy);
  const env = { GIT_AUTHOR_NAME: ann.name, GIT_AUTHOR_EMAIL: ann.email };
  const command = site.start(['set-image', 'shop', 'deploy/web', 'main=web:2'], { env });
  await command.exited;
  proxy.hook = undefined;
  expect(await liveImage(site)).toBe('web:1');

  await daemonPass();
  expect(await daemonPass()).toMatchObject({ state: 'synced', changes: [] });
  expect(await liveImage(site)).toBe('web:2');
  const by = 'Ann <ann@example.invalid>';
  expect(await history()).toMatchObject({ history: [{ actor: by }, {}], actions: [{ action: 'set-image', by }] });
  expect(await eventsOf(site)).toEqual([expect.stringContaining(by)]);
});
