import { CRDS, LIMIT_RANGES, NAMESPACES, PRIORITY_CLASSES, RUNTIME_CLASSES } from '../../cluster/built-in.js';
import { listAll } from '../../cluster/list.js';
import { ApiError, type ApiType, type Reader, type Target } from '../../cluster/types.js';
import { equal } from '../../model/json.js';
import { groupKind, identityOf, keyOf, type Resource } from '../../model/resource.js';
import {
  CRD,
  crdNameOf,
  holdsData,
  inParallel,
  isCustom,
  isFoundation,
  type Plan,
  type PlannedChange,
} from '../../reconcile/index.js';
import type { SandboxCluster } from './sandbox-cluster.js';
import { withoutAnnotations, withoutSubresources } from './sanitize.js';
import { isPodOrClaim, reasonToSkip } from './skip.js';

const CLASSES = [PRIORITY_CLASSES, RUNTIME_CLASSES];

/** An object of the real cluster. */
interface LiveObject {
  target: Target;
  live: Resource;
}

/** What the sandbox needs before the first change. */
interface SeedObjects {
  /** Namespaces and CRDs. */
  foundations: LiveObject[];
  /** LimitRanges and classes, which admission reads. */
  admissionRules: LiveObject[];
  /** The other objects that the plans change. */
  changed: LiveObject[];
}

/**
 * Copies to the sandbox the live objects that the plans change or need. It runs before any change, because a new rule
 * might refuse an old object. Gives the keys of the objects that could not be copied.
 */
export async function seed(
  sandbox: SandboxCluster,
  plans: Plan[],
  readerFor: (plan: Plan) => Promise<Reader>,
): Promise<Set<string>> {
  const { foundations, admissionRules, changed } = await collect(plans, readerFor);
  const notCopied = new Set<string>();
  const copyAll = (objects: LiveObject[]) =>
    inParallel(objects, async (object) => {
      if (!(await copy(sandbox, object))) notCopied.add(keyOf(identityOf(object.live)));
    });

  // CEL rules can read an object's status, but a create drops it if the CRD has a status subresource.
  // So such a CRD is first copied without its subresources, and gets them back once its objects exist.
  const withStatus = new Set(changed.filter(({ live }) => live.status).map(({ target }) => crdNameOf(target.type)));
  const crds = foundations.filter(({ target }) => groupKind(target.type) === CRD);
  const stripped = crds.filter(({ target }) => withStatus.has(target.name));
  await copyAll(
    foundations.map((each) => (stripped.includes(each) ? { ...each, live: withoutSubresources(each.live) } : each)),
  );
  if (crds.length > 0) await sandbox.settleCrds();
  await copyAll(admissionRules);
  await copyAll(changed);
  await copyAll(stripped);
  if (stripped.length > 0) await sandbox.settleCrds();
  return notCopied;
}

async function collect(plans: Plan[], readerFor: (plan: Plan) => Promise<Reader>): Promise<SeedObjects> {
  const seen = new Set<string>();
  const isNew = (key: string): boolean => !seen.has(key) && !!seen.add(key);
  const isNewTarget = ({ type, namespace, name }: Target): boolean => isNew(keyOf({ ...type, namespace, name }));
  const apps = plans.map((plan) => ({ plan, changes: plan.changes.filter((planned) => !reasonToSkip(plan, planned)) }));
  const changed = apps
    .flatMap(({ changes }) => changes.filter(({ key }) => isNew(key)).filter(needsCopy))
    .flatMap(({ target, live }) => (live ? [{ target, live }] : []));
  const foundations = changed.filter(({ target }) => isFoundation(target.type));
  const admissionRules: LiveObject[] = [];
  for (const { plan, changes } of apps) {
    const reader = await readerFor(plan);
    await inParallel(changes.flatMap(foundationsOf).filter(isNewTarget), async (target) => {
      const bare = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: target.name } };
      const live = (await reader.get(target).catch(unlessRefused)) ?? (target.type === NAMESPACES && bare);
      if (live) foundations.push({ target, live: withoutAnnotations(live) });
    });
    const namespaces = [...new Set(changes.filter(isPodOrClaim).map(({ target }) => target.namespace))];
    const lists = await Promise.all([
      ...(namespaces.length > 0 ? CLASSES.map((type) => listLive(reader, type)) : []),
      ...namespaces.map((namespace) => listLive(reader, LIMIT_RANGES, namespace)),
    ]);
    admissionRules.push(...lists.flat().filter(({ target }) => isNewTarget(target)));
  }
  return { foundations, admissionRules, changed: changed.filter(({ target }) => !isFoundation(target.type)) };
}

/** The Namespace and the CRD that an object needs. */
function foundationsOf({ target: { type, namespace } }: PlannedChange): Target[] {
  return [
    ...(namespace ? [{ type: NAMESPACES, namespace: '', name: namespace }] : []),
    ...(isCustom(type) && !isFoundation(type) ? [{ type: CRDS, namespace: '', name: crdNameOf(type) }] : []),
  ];
}

/** A replaced Pod is not copied, since no kubelet would finish deleting it. A hook's previous run is not needed. */
function needsCopy({ change, entry }: PlannedChange): boolean {
  if (change.action === 'replace') return groupKind(entry) !== 'Pod';
  return change.action !== 'hook' || holdsData(entry);
}

/** Whether the sandbox now has the whole object. */
async function copy(sandbox: SandboxCluster, { target, live }: LiveObject): Promise<boolean> {
  // If the plan adds the target's API version to its CRD, the object was read in an older version.
  const type = { ...target.type, version: live.apiVersion.replace(/.*\//, '') };
  const stored = await sandbox.copy({ ...target, type }, live).catch(unlessRefused);
  if (!stored) return false;
  // Without its conversion webhook, a CRD may not store all of an object.
  return !isCustom(type) || isFoundation(type) || equal({ ...stored, metadata: null }, { ...live, metadata: null });
}

async function listLive(reader: Reader, type: ApiType, namespace?: string): Promise<LiveObject[]> {
  const found = (await listAll(reader, type, { namespace }).catch(unlessRefused)) ?? [];
  return found.map((live) => ({ target: { type, namespace: namespace ?? '', name: live.metadata.name }, live }));
}

/** An object that we may not read, or that the sandbox refuses, is left out. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof ApiError) return undefined;
  throw error;
}
