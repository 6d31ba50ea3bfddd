import type { Target, Write } from '../../cluster/types.js';
import type { AppDefinition } from '../../model/app.js';
import type { JsonObject } from '../../model/json.js';
import { at } from '../../model/json.js';
import { INSTANCE_LABEL, MARK } from '../../model/marks.js';
import type { Change } from '../../model/outcome.js';
import { withValue } from '../../model/paths.js';
import { problemOf, TrueupError } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { changeOn } from './change.js';
import { checkAllowed } from './items.js';
import { scrub } from './mask.js';
import { claim, provablyOurs } from './ownership.js';
import { TOOL_MARKS } from './tools.js';
import type { PlanDependencies, PlanInput } from './types.js';

/** The patch that puts an app's marks on a live object, checked by a dry run. No write when it has them already. */
export async function planMarking(
  { app, inventory, location }: Pick<PlanInput, 'inventory' | 'location'> & { app: AppDefinition },
  { previewer, ownership }: Pick<PlanDependencies, 'previewer' | 'ownership'>,
  target: Target,
): Promise<{ entry: InventoryEntry; change: Change; write?: Write }> {
  const claimant = { app, inventory, location };
  const { group, version, kind, plural } = target.type;
  const id = { group, kind, namespace: target.namespace, name: target.name };
  checkAllowed(app.policy, location, id);
  const live = await previewer.get(target);
  if (!live) throw new TrueupError('not-found', 'it does not exist');
  const { uid, resourceVersion } = live.metadata;
  const { note, stripMarks } = await claim(claimant, ownership, id, live.metadata);
  const entry = {
    source: '',
    ...inventory.entries.get(keyOf(id)),
    ...id,
    version,
    plural,
    uid,
    fingerprint: undefined,
  };
  if (!note && provablyOurs(claimant, id, live.metadata)) return { entry, change: changeOn(entry, 'adopt') };

  const annotations = { [MARK.app]: app.name, [MARK.integration]: app.integration };
  const marks: JsonObject = {
    metadata: { uid, resourceVersion, labels: { [INSTANCE_LABEL]: location.instance }, annotations },
  };
  const old = stripMarks ? TOOL_MARKS.filter((path) => at(live, ...path) !== undefined) : [];
  const write: Write = {
    verb: 'merge-patch',
    target,
    body: old.reduce((body, path) => withValue(body, path, null), marks),
  };
  await previewer.dryRun(write).catch((error: unknown) => {
    if (error instanceof Error) error.message = scrub(problemOf(error).message, [live]);
    throw error;
  });
  const added = Object.entries({ [INSTANCE_LABEL]: location.instance, ...annotations }).map(
    ([key, value]) => `+${key}: ${value}`,
  );
  const diff = [
    `@@ -${Math.min(old.length, 1)},${old.length} +1,${added.length} @@`,
    ...old.map((path) => `-${path[2]}`),
    ...added,
  ].join('\n');
  return {
    entry,
    write,
    change: {
      ...changeOn(entry, 'adopt'),
      diff,
      notes: [note ?? [], 'Only its labels and annotations change.'].flat(),
    },
  };
}
