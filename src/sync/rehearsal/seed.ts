import { ApiError, type ApiType, type Reader, type Target } from '../../cluster/types.js';
import { equal } from '../../model/json.js';
import { groupKind, identityOf, keyOf, type Resource } from '../../model/resource.js';
import {
  CRD,
  CRDS,
  crdNameOf,
  holdsData,
  inParallel,
  isCustom,
  isFoundation,
  type Plan,
  type PlannedChange,
} from '../../reconcile/index.js';
import { isAdmitted, reasonToSkip } from './limits.js';
import { unannotated, withoutSubresources } from './props.js';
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

type Original = [Target, Resource];

/** What the credentials may not read, or the sandbox will not take, is left out. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof ApiError) return undefined;
  throw error;
}

async function listAll(reader: Reader, type: ApiType, namespace?: string): Promise<Original[]> {
  const found: Resource[] = [];
  try {
    for await (const { items } of reader.list(type, { namespace })) found.push(...items);
  } catch (error) {
    unlessRefused(error);
  }
  return found.map((live) => [{ type, namespace: namespace ?? '', name: live.metadata.name }, live]);
}

/** No kubelet would ever finish the deletion of a replaced Pod, and a hook's last run only stands in the way. */
function needsTwin({ change, member }: PlannedChange): boolean {
  if (change.action === 'replace') return groupKind(member) !== 'Pod';
  return change.action !== 'hook' || holdsData(member);
}

/**
 * Copies to the stage what the plans touch and need, all before the first change, while the old rules still hold.
 * Gives the keys of the objects that could not be copied.
 */
export async function seed(
  stage: Stage,
  plans: Plan[],
  readerFor: (plan: Plan) => Promise<Reader>,
): Promise<Set<string>> {
  const lost = new Set<string>();
  const seen = new Set<string>();
  const isNew = (key: string): boolean => !seen.has(key) && !!seen.add(key);
  const keyFor = ({ type, namespace, name }: Target): string => keyOf({ ...type, namespace, name });

  async function copy([target, live]: Original): Promise<void> {
    // Before its CRD serves a new version, an object is read in an old one.
    const type = { ...target.type, version: live.apiVersion.replace(/.*\//, '') };
    const twin = await stage.seed({ ...target, type }, live).catch(unlessRefused);
    // Without its conversion webhook, a CRD may not store all of an object.
    const whole =
      twin &&
      (!isCustom(type) || isFoundation(type) || equal({ ...twin, metadata: null }, { ...live, metadata: null }));
    if (!whole) lost.add(keyOf(identityOf(live)));
  }

  const apps = await Promise.all(
    plans.map(async (plan) => ({
      reader: await readerFor(plan),
      changes: plan.changes.filter((planned) => !reasonToSkip(plan, planned)),
    })),
  );
  const twins = apps
    .flatMap(({ changes }) => changes.filter(({ key }) => isNew(key)).filter(needsTwin))
    .flatMap(({ target, live }): Original[] => (live ? [[target, live]] : []));
  const foundations = twins.filter(([{ type }]) => isFoundation(type));
  const rules: Original[] = [];
  for (const { reader, changes } of apps) {
    const needs = changes.flatMap(({ target: { type, namespace } }) => [
      ...(namespace ? [{ type: NAMESPACES, namespace: '', name: namespace }] : []),
      ...(isCustom(type) && !isFoundation(type) ? [{ type: CRDS, namespace: '', name: crdNameOf(type) }] : []),
    ]);
    await inParallel(
      needs.filter((target) => isNew(keyFor(target))),
      async (target) => {
        const bare = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: target.name } };
        const live = (await reader.get(target).catch(unlessRefused)) ?? (target.type === NAMESPACES && bare);
        if (live) foundations.push([target, unannotated(live)]);
      },
    );
    const places = [...new Set(changes.filter(isAdmitted).map(({ target }) => target.namespace))];
    const lists = await Promise.all([
      ...(places.length > 0 ? CLASSES.map((type) => listAll(reader, type)) : []),
      ...places.map((namespace) => listAll(reader, LIMITS, namespace)),
    ]);
    rules.push(...lists.flat().filter(([target]) => isNew(keyFor(target))));
  }

  // Rules can read an object's status, which a create keeps only while its CRD has no subresource for it.
  const rest = twins.filter(([{ type }]) => !isFoundation(type));
  const withStatus = new Set(rest.filter(([, live]) => live.status).map(([{ type }]) => crdNameOf(type)));
  const crds = foundations.filter(([{ type }]) => groupKind(type) === CRD);
  const opened = crds.filter(([{ name }]) => withStatus.has(name));
  await inParallel(foundations, (original) =>
    copy(opened.includes(original) ? [original[0], withoutSubresources(original[1])] : original),
  );
  if (crds.length > 0) await stage.settleCrds();
  await inParallel(rules, copy);
  await inParallel(rest, copy);
  await inParallel(opened, copy);
  if (opened.length > 0) await stage.settleCrds();
  return lost;
}
