import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { createStory } from '../../reconcile/cases/story.js';
import { clusterWithControllers, defer, tempDir, writeFiles, writes } from '../../support/index.js';

const KINDS = ['ConfigMap', 'Secret', 'ServiceAccount', 'Service', 'PersistentVolumeClaim', 'Deployment', 'Job'];
const CRD = 'CustomResourceDefinition';
const MADE_BY_OTHERS = /^(default|kube-root-ca\.crt|sh\.helm\.release\..*)$/;
// Each tool's own marks, and what the cluster makes up for each object.
const VARIES =
  /^(trueup\.dev\/.*|meta\.helm\.sh\/.*|app\.kubernetes\.io\/managed-by|(.*\/)?controller-uid|uid|resourceVersion|generation|creationTimestamp|managedFields|status|clusterIPs?)$/;

export const CHART_YAML = 'apiVersion: v2\nname: kiosk\nversion: 1.0.0\n';

/** A chart's files. Each tool gets a namespace of its own, after which cluster-scoped objects must be named. */
export type Chart = (namespace: string) => Record<string, unknown>;

async function contentsOf(cluster, namespace: string) {
  const crds = (await cluster.list(CRD)).filter(({ spec }) => spec.group.startsWith(`${namespace}.`));
  const lists = await Promise.all(KINDS.map((kind) => cluster.list(kind, namespace)));
  const comparable = (object) =>
    JSON.parse(JSON.stringify(object).replaceAll(namespace, 'NAMESPACE'), (key, value) =>
      VARIES.test(key) || (['labels', 'annotations'].includes(key) && Object.keys(value).length === 0)
        ? undefined
        : value,
    );
  const entries = [...KINDS, CRD].flatMap((kind, i) =>
    (lists[i] ?? crds)
      .filter(({ metadata }) => !MADE_BY_OTHERS.test(metadata.name) && !metadata.deletionTimestamp)
      .map(comparable)
      .map((object) => [`${kind} ${object.metadata.name}`, object]),
  );
  return Object.fromEntries(entries);
}

/** The order of the writes: each hook, which is an object named `hook-...`, with `objects` for any run of others. */
function sequenceOf(events, namespace: string, uninstalling: boolean) {
  const steps = writes(events).flatMap(({ verb, objectRef: { resource, name, ...where } }) => {
    if (resource === 'customresourcedefinitions' && verb !== 'delete') return uninstalling ? [] : ['crds'];
    if (where.namespace !== namespace || MADE_BY_OTHERS.test(name)) return [];
    // Both tools keep a claim, and trueup takes its marks off it.
    if (uninstalling && resource === 'persistentvolumeclaims') return [];
    if (name.startsWith('hook-')) return verb === 'delete' ? [] : [`${resource}/${name}`];
    // In an upgrade trueup prunes after the post hooks, and Helm before them.
    return (verb === 'delete') === uninstalling ? ['objects'] : [];
  });
  return steps.filter((step, i) => step.includes('/') || step !== steps[i - 1]);
}

/**
 * Takes one release through the same steps with real Helm and with trueup, on a server with controllers. After each
 * step both must have made the same objects, and run the same hooks in the same order. A step gives what they made.
 */
export async function helmAndTrueup({ helm: settings = {} } = {}) {
  const cluster = clusterWithControllers();
  const t = await createStory({ cluster, app: { helm: { release: 'kiosk', ...settings } } });
  const helmNamespace = `${t.ns}-helm`;
  await cluster.createNamespace(helmNamespace);
  const login = cluster.superuser();
  const home = tempDir();
  defer(async () => {
    for (const { metadata, spec } of await cluster.list(CRD))
      if ([t.ns, helmNamespace].some((ns) => spec.group.startsWith(`${ns}.`))) await cluster.delete(CRD, metadata.name);
  });

  async function helm(...args: string[]) {
    const before = login.events().length;
    const env = { PATH: process.env.PATH, HOME: home, KUBECONFIG: login.kubeconfig };
    const error = await promisify(execFile)('helm', [...args, '--namespace', helmNamespace], { cwd: home, env }).then(
      () => '',
      ({ stderr }) => stderr,
    );
    return { error, events: login.events().slice(before) };
  }

  /** `same` may replace what is random with a value that both sides share. */
  async function compare(theirs, ourEvents, { uninstalling = false, same = (objects) => objects }) {
    const sequence = sequenceOf(ourEvents, t.ns, uninstalling);
    expect(sequence, "the order of the writes, against Helm's").toEqual(
      sequenceOf(theirs.events, helmNamespace, uninstalling),
    );
    const [objects, helmObjects] = await Promise.all([contentsOf(cluster, t.ns), contentsOf(cluster, helmNamespace)]);
    for (const [name, { metadata }] of Object.entries(helmObjects)) {
      // Helm forgets what its install and upgrade hooks left behind. trueup prunes it.
      if (uninstalling && /^(?!.*delete)./.test(metadata.annotations?.['helm.sh/hook'] ?? '')) delete helmObjects[name];
    }
    expect(same(structuredClone(objects)), "the objects, against Helm's").toEqual(same(structuredClone(helmObjects)));
    return { objects, helmObjects, sequence };
  }

  return {
    ...t,

    /** An install or an upgrade. With `fails`, both tools must fail. */
    async deliver(chart: Chart, { fails = false, same = undefined } = {}) {
      const filesFor = (namespace) => ({ 'Chart.yaml': CHART_YAML, ...chart(namespace) });
      rmSync(join(home, 'chart'), { recursive: true, force: true });
      writeFiles(join(home, 'chart'), filesFor(helmNamespace));
      t.commit(filesFor(t.ns));
      const preview = await t.preview();
      const [theirs, ours] = await Promise.all([helm('upgrade', '--install', 'kiosk', './chart'), t.sync()]);
      if (fails) expect([theirs.error !== '', ours.ok]).toEqual([true, false]);
      else expect([theirs.error, ours.errors]).toEqual(['', []]);
      expect(ours.actions, 'what was applied, against its preview').toEqual(preview.actions);
      return { ...(await compare(theirs, ours.events, { same })), preview };
    },

    async uninstall({ same = undefined } = {}) {
      t.site.configure({ apps: { shop: undefined } });
      const preview = await t.site.report(['--dry-run', 'uninstall', 'shop']);
      const [theirs, ours] = await Promise.all([helm('uninstall', 'kiosk'), t.site.report(['uninstall', 'shop'])]);
      expect(theirs.error).toBe('');
      expect(ours.actions, 'what was done, against its preview').toEqual(preview.actions);
      return { ...(await compare(theirs, ours.events, { uninstalling: true, same })), preview };
    },
  };
}
