import type { Desired, Rendering } from '../model/app.js';
import { equal } from '../model/json.js';
import type { Change } from '../model/outcome.js';
import { type Identity, keyOf } from '../model/resource.js';
import { diffOf } from '../reconcile/index.js';
import { locatorsAmong } from './offline-locator.js';

/** `namespace` is the app's, which a commit can change where git defines the app. */
type Side = Pick<Rendering, 'resources' | 'absent'> & { namespace?: string };

function changeOf(action: Change['action'], { resource, source }: Desired, identity: Identity, diff: string): Change {
  const { apiVersion, kind, metadata } = resource;
  const name = metadata.name || `${metadata.generateName}*`;
  return { action, apiVersion, kind, namespace: identity.namespace || undefined, name, source, verified: 'none', diff };
}

/** The objects that the new commit declares absent, which a sync deletes whoever made them. */
export function newlyAbsent(base: Side, head: Side): Change[] {
  const known = new Set(base.absent?.map(keyOf));
  return (head.absent ?? [])
    .filter((identity) => !known.has(keyOf(identity)))
    .map(({ group, kind, namespace, name, source }) => {
      const apiVersion = group ? `${group}/v1` : 'v1';
      return {
        action: 'delete',
        apiVersion,
        kind,
        namespace: namespace || undefined,
        name,
        source,
        verified: 'none',
        diff: '',
      };
    });
}

/** The difference between two renderings of one app. */
export async function changesBetween(base: Side, head: Side): Promise<Change[]> {
  const locatorFor = locatorsAmong([...base.resources, ...head.resources]);
  const byKey = ({ resources, namespace }: Side): Map<string, { desired: Desired; identity: Identity }> => {
    const { identify } = locatorFor(namespace);
    const found = new Map();
    for (const desired of resources) {
      const identity = identify(desired.resource);
      const isNamed = desired.resource.metadata.name !== '' && !desired.volatileAt?.includes('/metadata/name');
      let key = keyOf(
        isNamed ? identity : { ...identity, name: desired.resource.metadata.generateName ?? desired.source },
      );
      // Two objects of one name each get a key, so that the diff shows both.
      while (found.has(key)) key += '/';
      found.set(key, { desired, identity });
    }
    return found;
  };
  const [old, fresh] = [byKey(base), byKey(head)];
  const changes: Change[] = [];
  for (const [key, { desired, identity }] of fresh) {
    const before = old.get(key)?.desired;
    const after = desired.resource;
    if (equal(before?.resource, after)) continue;
    const diff = await diffOf(before?.resource, after, [...(before?.secretAt ?? []), ...(desired.secretAt ?? [])]);
    if (diff !== '') changes.push(changeOf(before ? 'update' : 'create', desired, identity, diff));
  }
  for (const [key, { desired, identity }] of old) {
    if (fresh.has(key)) continue;
    const diff = await diffOf(desired.resource, undefined, desired.secretAt);
    changes.push(changeOf(desired.sharedAs ? 'update' : 'delete', desired, identity, diff));
  }
  return changes;
}
