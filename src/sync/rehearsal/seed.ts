import { ApiError, type ApiType, type Reader, type Target } from '../../cluster/types.js';
import { groupKind, identityOf, keyOf, type Resource } from '../../model/resource.js';
import { isCustom } from '../../reconcile/health/assess.js';
import { CRDS } from '../../reconcile/health/first-report.js';
import { inParallel } from '../../reconcile/parallel.js';
import { CRD, crdNameOf, holdsData, isFoundation } from '../../reconcile/plan/kinds.js';
import type { PlannedChange } from '../../reconcile/plan/types.js';
import type { Stage } from './stage.js';

const builtIn = (group: string, kind: string, plural: string, namespaced = false): ApiType => ({
  group,
  version: 'v1',
  kind,
  plural,
  namespaced,
});

const NAMESPACES = builtIn('', 'Namespace', 'namespaces');
/** Admission reads these when it judges a Pod or a claim. */
const LIMITS = builtIn('', 'LimitRange', 'limitranges', true);
const CLASSES = [
  builtIn('scheduling.k8s.io', 'PriorityClass', 'priorityclasses'),
  builtIn('node.k8s.io', 'RuntimeClass', 'runtimeclasses'),
];

/** What the credentials may not read, or the sandbox will not take, is left out. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof ApiError) return undefined;
  throw error;
}

async function listAll(reader: Reader, type: ApiType, namespace?: string): Promise<[Target, Resource][]> {
  const found: Resource[] = [];
  try {
    for await (const { items } of reader.list(type, { namespace })) found.push(...items);
  } catch (error) {
    unlessRefused(error);
  }
  return found.map((live) => [{ type, namespace: namespace ?? '', name: live.metadata.name }, live]);
}

/**
 * Copies to the stage what the changes touch and need. `seen` holds the keys of all that is there already.
 * Gives the keys of the objects that could not be copied.
 */
export async function seed(
  stage: Stage,
  reader: Reader,
  changes: PlannedChange[],
  seen: Set<string>,
): Promise<Set<string>> {
  const lost = new Set<string>();
  const isNew = (key: string): boolean => !seen.has(key) && !!seen.add(key);
  const keyFor = ({ type, namespace, name }: Target): string => keyOf({ ...type, namespace, name });

  async function copy(target: Target, live: Resource): Promise<void> {
    // Before its CRD serves a new version, an object is read in an old one.
    const type = { ...target.type, version: live.apiVersion.replace(/.*\//, '') };
    await stage.seed({ ...target, type }, live).catch((error: unknown) => {
      unlessRefused(error);
      lost.add(keyOf(identityOf(live)));
    });
  }

  const planned = changes.filter(({ key }) => isNew(key));
  const twins = planned.filter(({ change, member }) => change.action !== 'hook' || holdsData(member));
  const copyTwins = (test: (planned: PlannedChange) => boolean): Promise<unknown> =>
    inParallel(twins.filter(test), async ({ target, live }) => live && copy(target, live));

  const namespaces = [...new Set(changes.map(({ target }) => target.namespace))].filter(Boolean);
  const crds = new Set(
    changes.filter(({ target }) => isCustom(target.type)).map(({ target }) => crdNameOf(target.type)),
  );
  const needs = [
    ...namespaces.map((name) => ({ type: NAMESPACES, namespace: '', name })),
    ...[...crds].map((name) => ({ type: CRDS, namespace: '', name })),
  ].filter((target) => isNew(keyFor(target)));
  await copyTwins(({ member }) => isFoundation(member));
  await inParallel(needs, async (target) => {
    const bare = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: target.name } };
    const live = (await reader.get(target).catch(unlessRefused)) ?? (target.type === NAMESPACES && bare);
    if (live) await copy(target, live);
  });
  if (crds.size > 0 || changes.some(({ member }) => groupKind(member) === CRD)) await stage.settleCrds();

  const admitted = changes.filter(({ member }) => /^(Pod|PersistentVolumeClaim)$/.test(groupKind(member)));
  const places = [...new Set(admitted.map(({ target }) => target.namespace))];
  const lists = await Promise.all([
    ...(places.length > 0 ? CLASSES.map((type) => listAll(reader, type)) : []),
    ...places.map((namespace) => listAll(reader, LIMITS, namespace)),
  ]);
  await inParallel(lists.flat(), async ([target, live]) => isNew(keyFor(target)) && copy(target, live));
  await copyTwins(({ member }) => !isFoundation(member));
  return lost;
}
