import { expect, test } from 'vitest';
import { configMap, createSite, deployment, secret, tempDir, trueup, writeFiles } from '../support/index.js';
import { variable, webYaml, withoutGit } from './support.js';

const lineWith = ({ lines }, text) => lines.find((line) => line.text.includes(text));
const managersOf = (blame, text) =>
  lineWith(blame, text)
    .owners.map(({ manager }) => manager)
    .sort();

function commitAs(site, author, files) {
  writeFiles(site.work, files);
  site.git('add', '-A');
  site.git('commit', '-qm', 'change', `--author=${author} <${author}@example.invalid>`);
  site.git('push', '-q', 'origin', 'HEAD');
  return site.git('rev-parse', 'HEAD');
}

test('each line names who set it, and our own lines the commit, author and file', async () => {
  const site = await createSite();
  const first = commitAs(site, 'author-1', { 'app/web.yaml': webYaml() });
  const second = commitAs(site, 'author-2', { 'app/web.yaml': webYaml({ env: variable('LATER', 'from-git') }) });
  const { events } = await site.report();
  expect(new Set(events.map(({ userAgent }) => userAgent.replace(/\/\S+/, '')))).toEqual(new Set(['trueup (sync)']));
  const { cluster, namespace } = site;
  const injected = { spec: { containers: [{ name: 'main', env: [{ name: 'FIRST', value: 'injected' }] }] } };
  await cluster.patch(
    'Deployment',
    'web',
    namespace,
    { spec: { template: injected } },
    { manager: 'injector', type: 'strategic' },
  );
  const sharing = { spec: { containers: [{ name: 'main', image: 'web:1' }] } };
  await cluster.apply({ ...deployment('web'), spec: { template: sharing } }, { manager: 'co-owner', namespace });
  await cluster.patch(
    'Deployment',
    'web',
    namespace,
    { spec: { replicas: 7 } },
    { manager: 'autoscaler', subresource: 'scale' },
  );
  await cluster.setStatus('Deployment', 'web', namespace, { observedGeneration: 1 });

  const blame = await site.report(['blame', 'shop', 'deploy/web']);
  expect(lineWith(blame, 'from-git')).toMatchObject({
    owners: [{ manager: 'trueup', operation: 'Apply', time: expect.stringMatching(/^\d{4}-/) }],
    origin: { commit: second, author: 'author-2', file: 'app/web.yaml', line: 21 },
  });
  expect(lineWith(blame, 'value: live').origin).toMatchObject({ commit: first, author: 'author-1', line: 19 });
  expect(managersOf(blame, 'injected')).toEqual(['injector']);
  expect(managersOf(blame, 'image: ')).toEqual(['co-owner', 'trueup']);
  expect(managersOf(blame, 'dnsPolicy')).toEqual([]);
  expect(lineWith(blame, 'replicas: 7').owners).toMatchObject([{ manager: 'autoscaler', subresource: 'scale' }]);
  expect(lineWith(blame, 'observedGeneration').owners).toMatchObject([
    { manager: 'controller', subresource: 'status' },
  ]);

  withoutGit(site);
  const { stdout } = await site.run(['blame', 'shop', 'deploy/web']);
  expect(stdout).toMatch(new RegExp(`^trueup +Apply +\\S+ +${second.slice(0, 7)} +app/web.yaml +value: live$`, 'm'));
  expect(stdout).toContain("warning: each field shows the object's last commit");
});

test('a value that an overlay gives is traced to the overlay', async () => {
  const site = await createSite();
  const kustomization = (more) => ({ 'app/kustomization.yaml': `resources: [web.yaml]\n${more}` });
  commitAs(site, 'author-1', { 'app/web.yaml': webYaml(), ...kustomization('') });
  const commit = commitAs(site, 'author-2', kustomization('images: [{name: web, newTag: v2}]\n'));
  commitAs(site, 'author-3', { 'app/web.yaml': webYaml({ replicas: 2 }) });
  await site.report();
  const blame = await site.report(['blame', 'shop', 'deploy/web']);
  expect(lineWith(blame, 'web:v2').origin).toMatchObject({
    commit,
    author: 'author-2',
    file: 'app/kustomization.yaml',
  });
});

test('Secret values are masked, and an object need not be ours', async () => {
  const site = await createSite({ files: { 'app/db.yaml': secret('db', { password: 'correct-horse' }) } });
  await site.report();
  await site.cluster.kubectl(
    ['apply', '-n', site.namespace, '-f', '-'],
    JSON.stringify(secret('theirs', { password: 'battery-staple' })),
  );
  await site.cluster.apply(configMap('foreign', { key: 'value' }, { namespace: site.namespace }), {
    manager: 'someone',
  });
  const withNoConfig = { cwd: tempDir(), env: { KUBECONFIG: site.logins.lab.kubeconfig } };
  expect(lineWith(await site.report(['blame', 'shop', 'secret/db']), 'password').origin).toMatchObject({
    file: 'app/db.yaml',
  });
  expect(managersOf(await site.report(['blame', 'shop', 'secret/theirs']), 'password')).toEqual([
    'kubectl-client-side-apply',
  ]);
  expect((await trueup(['blame', 'cm/foreign', '-n', site.namespace], withNoConfig)).stdout).toMatch(
    /^someone +Apply +\S+ +key: value$/m,
  );
  for (const value of ['correct-horse', 'battery-staple']) {
    for (const spelling of [value, btoa(value)]) expect(site.said).not.toContain(spelling);
  }
});
