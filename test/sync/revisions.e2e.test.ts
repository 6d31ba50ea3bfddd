import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { findProgram } from '../../src/programs/run.js';
import { story, syncInProcess } from '../reconcile/cases/story.js';
import { configMap, createSite, deployment, rolledOut, writes } from '../support/index.js';

const commitsOf = ({ apps: [{ revisions }] }) =>
  Object.fromEntries(Object.entries(revisions).map(([role, { revision }]) => [role, revision]));

function web(image) {
  const object = deployment('web');
  object.spec.template.spec.containers[0].image = image;
  return object;
}

story('the wanted, the delivered and the last healthy revision are kept apart', async (t) => {
  const first = t.commit([web('web:1')]);
  expect(commitsOf(await t.sync({ health: true }))).toEqual({ wanted: first, delivered: first });

  await t.cluster.setStatus('Deployment', 'web', t.ns, rolledOut);
  expect(commitsOf(await t.preview({ health: true })).healthy).toBeUndefined();
  const seen = await t.sync({ health: true });
  expect(commitsOf(seen).healthy).toBe(first);
  expect(writes(seen.events)).toHaveLength(1);
  const atRest = await t.sync({ health: true });
  expect(writes(atRest.events)).toEqual([]);
  expect(atRest.apps[0].revisions).toEqual(seen.apps[0].revisions);

  const second = t.commit([web('web:2')]);
  await t.sync({ health: true });
  const third = t.commit({ 'app.yaml': 'key: "never closed' });
  const expected = { wanted: third, delivered: second, healthy: first };
  expect(commitsOf(await t.sync())).toEqual(expected);
  const status = await t.site.report(['status'], { status: 1 });
  expect(commitsOf(status)).toEqual(expected);
  expect(status.apps[0].revisions.healthy).toEqual({
    revision: first,
    pins: [expect.objectContaining({ kind: 'git', version: first })],
    time: seen.apps[0].revisions.healthy.time,
  });
  expect((await t.site.run(['status'])).stdout).toContain(
    `delivered ${second.slice(0, 7)}; last healthy ${first.slice(0, 7)}`,
  );
});

it('a dependency that the gate sees healthy is recorded so', async () => {
  const site = await createSite({ app: { depends_on: ['db'] } });
  site.configure({ apps: { db: { path: 'db', namespace: site.namespace } } });
  const commit = site.commit({ 'db/a.yaml': web('db:1'), 'app/a.yaml': configMap('one') });
  await syncInProcess(site, { apps: ['db'] });
  await site.cluster.setStatus('Deployment', 'web', site.namespace, rolledOut);
  expect((await syncInProcess(site)).actions).toEqual(['create ConfigMap one']);
  const { apps } = await site.report(['status']);
  expect(apps.map(({ revisions }) => revisions.healthy?.revision)).toEqual([commit, commit]);
});

it("a drift repair does not deliver a newer kustomize's output past a failing dependency", async () => {
  const site = await createSite({ app: { depends_on: ['db'] } });
  site.configure({ apps: { db: { path: 'db', namespace: site.namespace } } });
  const [real, bin] = [await findProgram('kustomize'), join(site.dir, 'bin')];
  mkdirSync(bin);
  const install = (version) => {
    const script = `#!/bin/sh\nif [ "$1" = version ]; then echo ${version}; else '${real}' "$@" | sed s/TOOL/${version}/; fi\n`;
    writeFileSync(join(bin, 'kustomize'), script, { mode: 0o755 });
  };
  const env = { PATH: bin + delimiter + process.env.PATH };
  install('v5.0.0');
  site.commit({
    'db/a.yaml': configMap('db'),
    'app/kustomization.yaml': 'resources: [a.yaml]',
    'app/a.yaml': [configMap('edited'), configMap('untouched', { key: 'TOOL' })],
  });
  await site.report(['sync'], { env });

  install('v5.10.0');
  site.commit({ 'db/a.yaml': 'kind: [' });
  expect((await site.report(['--dry-run', 'sync'], { env, status: 1 })).actions).toEqual([]);
  await site.cluster.patch('ConfigMap', 'edited', site.namespace, { data: { key: 'by hand' } });
  const { stdout } = await site.run(['sync'], { env });
  expect(stdout).toMatch(/shop on lab at \w+: blocked/);
  expect(stdout).toMatch(/inputs: kustomize v?5\.10\.0 \(was v?5\.0\.0\)/);
  expect((await site.get('ConfigMap', 'untouched')).data.key).toBe('v5.0.0');
});
