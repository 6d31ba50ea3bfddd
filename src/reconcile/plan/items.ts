import type { ApiType } from '../../cluster/types.js';
import { digest } from '../../manifest/json.js';
import type { App, Desired } from '../../model/app.js';
import { parsePointer } from '../../model/json.js';
import { INSTANCE_LABEL, LAST_APPLIED, MARK } from '../../model/marks.js';
import { groupBy } from '../../model/memo.js';
import { withValue } from '../../model/paths.js';
import type { Policy } from '../../model/policy.js';
import { type Problem, placeOf, problemOf, TrueupError } from '../../model/problem.js';
import {
  describe,
  type Identity,
  isSecret,
  keyOf,
  type Resource,
  splitApiVersion,
  without,
} from '../../model/resource.js';
import { fits } from '../../model/wildcard.js';
import { isStateObject, SHARD_LABEL, STATE_LABEL, type StateLocation } from '../inventory/location.js';
import { phasesIn, runTogether } from './hook-marks.js';
import type { Locator } from './locate.js';
import { holdsSecrets } from './mask.js';
import { type Options, optionsOf } from './options.js';
import { quirksOf } from './quirks/index.js';
import type { Item, PlanInput } from './types.js';

// What an export from another cluster carries, and marks that only trueup may write.
const NOT_FROM_GIT = new Set<string>([
  INSTANCE_LABEL,
  STATE_LABEL,
  SHARD_LABEL,
  LAST_APPLIED,
  'deployment.kubernetes.io/revision',
  ...Object.values(MARK),
]);

function normalise(resource: Resource, id: Identity): Resource {
  const {
    uid,
    resourceVersion,
    generation,
    creationTimestamp,
    deletionTimestamp,
    deletionGracePeriodSeconds,
    managedFields,
    selfLink,
    name,
    namespace,
    labels,
    annotations,
    ...rest
  } = resource.metadata;
  const metadata = {
    name: id.name,
    namespace: id.namespace || undefined,
    labels: without(labels, NOT_FROM_GIT),
    annotations: without(annotations, NOT_FROM_GIT),
    ...rest,
  };
  return quirksOf(id).reduce((result, quirk) => quirk.normalise?.(result) ?? result, {
    ...resource,
    metadata,
  } as Resource);
}

/** Where the generated values are, once `stringData` has become `data`. */
function volatilePaths({ resource, volatileAt = [] }: Desired): string[][] {
  const pointers = isSecret(resource)
    ? volatileAt.map((pointer) => pointer.replace(/^\/stringData\b/, '/data'))
    : volatileAt;
  return pointers.filter(Boolean).map(parsePointer);
}

export function isAllowed({ allowNamespaces }: Pick<Policy, 'allowNamespaces'>, { namespace }: Identity): boolean {
  return !allowNamespaces || (namespace !== '' && allowNamespaces.some((pattern) => fits(pattern, namespace)));
}

export function checkAllowed(policy: Policy, location: StateLocation, id: Identity): void {
  if (!isAllowed(policy, id)) {
    const what = id.namespace ? `namespace "${id.namespace}" is not in` : 'cluster-scoped objects are ruled out by';
    throw new TrueupError('not-allowed', `${what} allow_namespaces (${policy.allowNamespaces?.join(', ')})`);
  }
  if (isStateObject(location, id)) {
    throw new TrueupError('not-allowed', "that name is kept for trueup's own state");
  }
}

export function needsDigestKey(app: App): boolean {
  return app.resources.some(({ resource, secretAt }) => holdsSecrets(resource, secretAt));
}

/** Spares a plan the making of items that an earlier plan has made. An entry lasts as long as its rendering. */
export type DigestCache = WeakMap<Desired, { item: Item; digestKey?: Buffer }>;

interface Hashing {
  /** Needed when the app holds secrets. */
  key?: Buffer;
  cache?: DigestCache;
}

function hashedItem(desired: Desired, id: Identity, type: ApiType, options: Options, { key, cache }: Hashing): Item {
  const digestKey = holdsSecrets(desired.resource, desired.secretAt) ? key : undefined;
  const known = cache?.get(desired);
  const hasSameKey = digestKey ? known?.digestKey?.equals(digestKey) : !known?.digestKey;
  if (known?.item.id.name === id.name && known.item.id.namespace === id.namespace && hasSameKey)
    return known.item.type === type && known.item.options === options ? known.item : { ...known.item, type, options };
  const resource = normalise(desired.resource, id);
  const stable = volatilePaths(desired).reduce((result, path) => withValue(result, path, null), resource);
  const whole = digest(resource, digestKey);
  const stableDigest = stable === resource ? whole : digest(stable, digestKey);
  const item = { id, key: keyOf(id), type, resource, desired, options, digest: whole, stableDigest };
  cache?.set(desired, { item, digestKey });
  return item;
}

function toItem({ policy }: App, desired: Desired, place: Identity, type: ApiType, hashing: Hashing): Item {
  if (desired.mustBeNamespaced && !type.namespaced) throw new TrueupError('not-allowed', desired.mustBeNamespaced);
  if (desired.mustBeClusterScoped && type.namespaced) throw new TrueupError('not-allowed', desired.mustBeClusterScoped);
  const marked = optionsOf(desired.resource.metadata, policy.helm);
  const options = policy.expectsKinds ? { ...marked, expectsKind: true } : marked;
  if (!desired.resource.metadata.name && !options.hook) {
    throw new TrueupError('no-name', 'it has no metadata.name, and only a hook can make do with generateName');
  }
  return hashedItem(desired, place, type, options, hashing);
}

/** An object of a kind that the cluster lacks. Until the CRD tells its scope, one that names no namespace is shown with none. */
function unservedItem(
  app: App,
  location: StateLocation,
  desired: Desired,
  id: Identity,
  key: Buffer | undefined,
  error: Problem,
): Item | undefined {
  const within = (namespace: string): Item | Problem => {
    const { kind, apiVersion } = desired.resource;
    const type = { ...splitApiVersion(apiVersion), kind, plural: `${kind.toLowerCase()}s`, namespaced: !!namespace };
    try {
      checkAllowed(app.policy, location, { ...id, namespace });
      return toItem(app, desired, { ...id, namespace }, type, { key });
    } catch (refusal) {
      return problemOf(refusal);
    }
  };
  const [namespaced, clusterScoped] = [within(id.namespace), within('')];
  const likely = desired.resource.metadata.namespace || 'code' in clusterScoped ? namespaced : clusterScoped;
  return 'code' in likely ? undefined : { ...likely, unserved: { error, namespaced, clusterScoped } };
}

/** Whether it is a hook that no install or upgrade runs. */
function isDormant({ options: { hook } }: Item): boolean {
  return !!hook?.runs.every(({ only }) => only === 'uninstall');
}

/** Whether two objects of one name would have to exist at the same time. */
function clash(a: Item, b: Item): boolean {
  const [first, second] = [a.options.hook, b.options.hook];
  return first && second ? runTogether(first, second) : !isDormant(a) && !isDormant(b);
}

/** Those of one name that take part in this sync. They have one inventory entry, and so one digest. */
function itemsInSync(app: App, namesakes: Item[]): Item[] {
  if (namesakes.length === 1) return namesakes;
  const active = app.ending ? namesakes : namesakes.filter((item) => !isDormant(item));
  if (active.length <= 1) return active.length === 1 ? active : namesakes.slice(0, 1);
  const joint = (field: 'digest' | 'stableDigest'): string => digest(active.map((item) => item[field]));
  return active.map((item) => ({ ...item, digest: joint('digest'), stableDigest: joint('stableDigest') }));
}

/** `key` is needed when the app holds secrets. */
export function itemsOf(
  app: App,
  location: StateLocation,
  locator: Locator,
  key: Buffer | undefined,
  cache?: DigestCache,
): Pick<PlanInput, 'items' | 'deleteHooks' | 'unserved' | 'errors' | 'warnings'> {
  const byKey = new Map<string, Item[]>();
  const errors: Problem[] = [];
  const warnings: Problem[] = [];
  const contested = new Set<string>();
  const unserved: Item[] = [];
  for (const desired of app.resources) {
    const id = locator.identify(desired.resource);
    try {
      checkAllowed(app.policy, location, desired.createIfMissing ? { ...id, namespace: id.name } : id);
      const made = toItem(app, desired, id, locator.typeOf(desired.resource), { key, cache });
      const item = app.release?.record.inherited ? { ...made, digest: made.stableDigest } : made;
      const namesakes = byKey.get(item.key);
      const first = namesakes?.find((other) => clash(other, item));
      if (!first) byKey.set(item.key, namesakes ? [...namesakes, item] : [item]);
      else if (first.desired.chartCrd && desired.chartCrd) {
        // Subcharts often bring the same CRD. Helm makes the first and skips the rest.
        const message = `${describe(id)} differs from the one in ${placeOf(first.desired)}, which is used`;
        if (first.digest !== item.digest) warnings.push({ code: 'duplicate', message, source: placeOf(desired) });
      } else if (first.digest === item.digest) {
        warnings.push({
          code: 'duplicate',
          message: `${describe(id)} repeats the one in ${placeOf(first.desired)}`,
          source: placeOf(desired),
        });
      } else {
        contested.add(item.key);
        throw new TrueupError('duplicate', `it is also defined, differently, in ${placeOf(first.desired)}`);
      }
    } catch (error) {
      const { code, message } = problemOf(error);
      const problem = { code, message: `${describe(id)}: ${message}`, source: placeOf(desired) };
      errors.push(problem);
      if (code === 'unknown-kind' && locator.mayAppear?.(desired.resource))
        unserved.push(...[unservedItem(app, location, desired, id, key, problem) ?? []].flat());
    }
  }
  const groups = [...byKey].flatMap(([name, namesakes]) => (contested.has(name) ? [] : [namesakes]));
  return {
    items: groups.flatMap((namesakes) => itemsInSync(app, namesakes)),
    deleteHooks: groups.flat().filter(({ options }) => phasesIn(options.hook, 'uninstall').length > 0),
    // Two with one name cannot be compared yet, so their errors stand.
    unserved: [...groupBy(unserved, (item) => item.key).values()].flatMap((group) => (group.length === 1 ? group : [])),
    errors,
    warnings,
  };
}
