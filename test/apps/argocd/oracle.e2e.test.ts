import { expect, test } from 'vitest';
import { openCatalog } from '../../../src/sync/catalog.js';
import { inProcess } from '../../actions/in-process.js';
import { serveHttps } from '../../sources/git/support.js';
import { helmRepository, LOGIN, ociRegistry } from '../../sources/servers.js';
import { configMap, createSite, eventually, privateCluster, writeFiles } from '../../support/index.js';
import { oracleTree, TAGGED } from './oracle-fixture.js';
import { startArgoCd } from './real-argocd.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const REFUSED = ['narrow-kind', 'outside'];
const byName = (objects) => Object.fromEntries(objects.map((each) => [`${each.kind} ${each.metadata.name}`, each]));

/** Without what Argo CD adds as it applies. */
function bare({ metadata: { annotations = {}, labels = {}, ...metadata }, ...rest }, namespace: string) {
  const { 'argocd.argoproj.io/tracking-id': _, ...own } = annotations;
  return { ...rest, metadata: { ...metadata, namespace: metadata.namespace ?? namespace, annotations: own, labels } };
}

/** What Argo CD gave the server for each object of an Application. */
async function appliedBy(cluster, { spec, status }) {
  const objects = status.resources.filter(({ group }) => group !== 'argoproj.io');
  const live = await Promise.all(objects.map(({ kind, name, namespace }) => cluster.get(kind, name, namespace)));
  return live.map(({ metadata }) => bare(JSON.parse(metadata.annotations[LAST_APPLIED]), spec.destination.namespace));
}

test('Argo CD and trueup make the same Applications and objects, and taking them over changes only their marks', async () => {
  const [cluster, charts, registry] = await Promise.all([privateCluster(), helmRepository(), ociRegistry()]);
  const site = await createSite({ clusters: { lab: cluster }, app: false, files: TAGGED });
  site.git('tag', '1.2.0');
  site.git('push', '-q', '--tags');
  const git = await serveHttps(site);
  writeFiles(charts.dir, { 'values.yaml': 'fetched: true\n' });
  await Promise.all([
    charts.publish('1.1.0'),
    registry.pushChart('2.0.0'),
    registry.pushArtifact('artifact', 'one', { 'inner/a.yaml': configMap('packed') }),
  ]);
  const { definitions, files } = oracleTree({
    repoURL: git.url,
    charts: charts.url,
    registry: registry.host,
    login: LOGIN,
  });
  site.commit(files);
  const remotes = [{ url: charts.url }, ...registry.remotes(false)];
  site.configure({ sources: { main: { aliases: [git.url] } }, argocd: { lab: { path: 'root' } }, remotes });

  const servers = [git.url, charts.url, `https://${registry.host}`, registry.tokens.url];
  const argo = await startArgoCd(cluster, servers, [process.env.GIT_SSL_CAINFO, remotes[1].ca_file]);
  await cluster.createNamespace('narrow');
  for (const object of definitions) await cluster.apply(object);

  const ours = await inProcess(site).act(async (session) => {
    const catalog = await openCatalog(session);
    return Promise.all(catalog.apps.map((app) => catalog.load(app).catch((error) => ({ ...app, errors: [error] }))));
  });
  const failing = ours.filter(({ errors }) => errors.length > 0);
  expect.soft(Object.fromEntries(failing.map(({ name, errors }) => [name, errors[0].message]))).toEqual({
    'narrow-kind': expect.stringContaining('project narrow does not allow'),
    outside: expect.stringContaining('spec.destination is not allowed by project narrow'),
  });
  const units = ours.filter(({ name }) => !name.includes('.'));

  const listed = (kind) => cluster.list(kind, 'argocd');
  const isDone = ({ metadata, status }) =>
    REFUSED.includes(metadata.name)
      ? /not permitted|allowed destinations/.test(JSON.stringify(status))
      : status?.operationState?.phase === 'Succeeded';
  // A refusal is cleared for each retry, so the listing that ends the wait is the one that is judged.
  let theirs = [];
  const allDone = async () => {
    theirs = await listed('Application');
    // On a busy machine Argo CD's own calls time out, and it would not try again for an hour.
    const isStuck = ({ status }) => status?.conditions?.some(({ type }) => type === 'ComparisonError');
    const refresh = { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'hard' } } };
    for (const { metadata } of theirs.filter((each) => isStuck(each) && !isDone(each)))
      await cluster.patch('Application', metadata.name, 'argocd', refresh);
    return theirs.filter(isDone).length >= units.length;
  };
  // What is still amiss after this wait is told below, app by app.
  await eventually(allDone, { intervalMs: 1000, timeoutMs: 300_000 }).catch(() => {});
  const setsSay = (await listed('ApplicationSet')).map(({ status }) => status?.conditions?.[0]?.message).join('\n');
  expect
    .soft(theirs.map(({ metadata }) => metadata.name).sort(), setsSay)
    .toEqual(units.map(({ name }) => name).sort());
  await argo.stop('SIGKILL');

  for (const application of theirs) {
    const { name, finalizers = [] } = application.metadata;
    const app = units.find((unit) => unit.name === name);
    const { conditions, operationState } = application.status ?? {};
    expect.soft(isDone(application), `${name}: ${conditions?.[0]?.message} ${operationState?.message}`).toBe(true);
    if (!app || !isDone(application)) continue;
    if (REFUSED.includes(name)) {
      expect.soft(await cluster.list('ConfigMap', name), name).toEqual([]);
      continue;
    }
    const rendered = app.resources
      .filter(({ sharedAs }) => !sharedAs)
      .map(({ resource }) => bare(resource, app.namespace));
    expect.soft(byName(rendered), name).toEqual(byName(await appliedBy(cluster, application)));
    expect.soft(app.origin.unit.cascade > 0, `the finalizer of ${name}`).toBe(finalizers.length > 0);
  }

  const names = units.map(({ name }) => name).filter((name) => !REFUSED.includes(name));
  const beside = await site.report(['--dry-run', 'sync', '--take-over', 'argocd', ...names]);
  const differing = beside.changes.filter(
    ({ action, diff }) =>
      action !== 'adopt' || /^[-+](?![-+]|.*argocd\.argoproj\.io|\s*annotations:)/m.test(diff ?? ''),
  );
  expect.soft(differing).toEqual([]);
  const before = await cluster.list('Deployment', 'labels');
  await site.report(['sync', '--take-over', 'argocd', 'labels']);
  expect((await cluster.list('Deployment', 'labels'))[0].spec).toEqual(before[0].spec);
}, 540_000);
