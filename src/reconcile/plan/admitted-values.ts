// A webhook may rewrite a field at creation only. If the field is immutable, git's own value can never be sent again.
import type { Previewer } from '../../cluster/types.js';
import { at, equal, isObject, type Json, type Path, stringAt } from '../../model/json.js';
import { MARK } from '../../model/marks.js';
import { childrenOf, withValue } from '../../model/paths.js';
import type { Resource } from '../../model/resource.js';
import { managerOf } from './body.js';
import { concernsObject, targetFor } from './change.js';
import type { Update } from './dry-run-update.js';
import { isAtomicMap, owns } from './field-set.js';
import { fieldOwnersOf, isOwnEntry } from './managers.js';
import { withoutNodePorts } from './replace.js';
import type { Body } from './types.js';

/** One value that differs, by its path in the body and in the live object. A webhook may have added items to a list. */
interface Difference {
  inBody: Path;
  inLive: Path;
}

function differences(body: Json, live: Resource, inBody: Path, inLive: Path): Difference[] {
  const current = at(live, ...inLive);
  if (current === undefined || equal(body, current)) return [];
  const isKeyed = Array.isArray(body) && Array.isArray(current) && body.every((item) => stringAt(item, 'name'));
  if (!(isKeyed || isObject(body)) || isAtomicMap(live, inLive)) return [{ inBody, inLive }];
  return childrenOf(body).flatMap(([step, child]) => {
    const same = isKeyed ? current.findIndex((item) => at(item, 'name') === at(child, 'name')) : step;
    return differences(child, live, [...inBody, step], [...inLive, same]);
  });
}

/** What the server would store for this body on a create. The name has to be another, since its own is taken. */
async function asCreated(previewer: Previewer, { item, body }: Update): Promise<Resource | undefined> {
  const { name, uid, resourceVersion, ...rest } = body.body.metadata;
  const metadata = { ...rest, name: '', generateName: `${name.slice(0, 40)}-` };
  try {
    const target = { ...targetFor(item), name: '' };
    return (await previewer.dryRun({ verb: 'create', target, body: withoutNodePorts({ ...body.body, metadata }) }))
      .object;
  } catch (error) {
    if (!concernsObject(error)) throw error;
    return undefined;
  }
}

/** The body with the live value wherever admission made that value out of git's. Undefined when it made none. */
export async function withAdmittedValues(previewer: Previewer, update: Update): Promise<Body | undefined> {
  const { item, live, body } = update;
  const differing = childrenOf({ ...body.body, metadata: undefined, status: undefined }).flatMap(([key, value]) =>
    differences(value, live, [key], [key]),
  );
  if (differing.length === 0) return undefined;
  let isAdmitted: (path: Path) => boolean;
  if (live.metadata.annotations?.[MARK.digest] === item.digest) {
    // We sent git's value, and whoever had changed it since would hold the field.
    const { ours, others } = fieldOwnersOf(live.metadata.managedFields ?? [], (entry) =>
      isOwnEntry(entry, managerOf(item)),
    );
    isAdmitted = (path) => owns(ours, live, path) && !owns(others, live, path);
  } else {
    const created = await asCreated(previewer, update);
    isAdmitted = (path) => equal(at(created, ...path), at(live, ...path));
  }
  const admitted = differing.filter(({ inLive }) => isAdmitted(inLive));
  if (admitted.length === 0) return undefined;
  return {
    ...body,
    body: admitted.reduce(
      (result, { inBody, inLive }) => withValue(result, inBody, at(live, ...inLive)),
      withValue(body.body, ['metadata', 'resourceVersion'], live.metadata.resourceVersion),
    ),
    pinned: true,
    notes: [
      ...body.notes,
      `What the server made of git's value at creation stays: ${admitted.map(({ inBody }) => inBody.join('.')).join(', ')}.`,
    ],
  };
}
