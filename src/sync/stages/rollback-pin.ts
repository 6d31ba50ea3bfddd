// The pin of `on_failure = "rollback"` holds only while the app has the inputs that failed. Every sync and every preview
// checks that here, so a fix is previewed and delivered as if there were no pin.
import { randomUUID } from 'node:crypto';
import type { Logger } from '../../log/logger.js';
import { digest } from '../../manifest/json.js';
import { type AppSource, type Desired, type Resolved, withoutVolatile } from '../../model/app.js';
import type { Json } from '../../model/json.js';
import type { ActionEntry, Hold } from '../../model/outcome.js';
import { messageOf } from '../../model/problem.js';
import { type AppRecord, masked, suspensionIn, updateActions, updateHolds } from '../../reconcile/index.js';
import { writeActionEvent } from '../action-event.js';
import type { Catalog } from '../catalog.js';
import type { ClusterSnapshot } from '../snapshot.js';
import type { AppOptions } from '../types.js';
import type { StoredState } from './observe.js';
import { refuseOlderRevision } from './older-revision.js';

export function rollbackPinIn(holds: Hold[] = []): Hold | undefined {
  return holds.find(({ failedInputs }) => failedInputs);
}

function stableContent(desired: Desired): Json {
  return masked(withoutVolatile(desired), desired.secretAt);
}

/**
 * A key that stays the same across commits to other apps. Undefined if the inputs do not render. Resolve them `sealed`
 * and with no cluster, so that the key holds no secret and the rollback itself cannot change it.
 */
export async function keyOfInputs(resolved: Resolved): Promise<string | undefined> {
  if (resolved.inputKey) return resolved.inputKey;
  const { resources, pins = [], errors } = await resolved.render();
  const secrets = [...(resolved.pins ?? []), ...pins].filter(({ kind }) => kind === 'secret');
  const content = [resources.map(stableContent), secrets.map(({ name, version }) => [name, version])];
  return errors.length > 0 ? undefined : digest(content);
}

/** The way back is tried first, since the next inputs may be unable to go out. */
function wasTried(pin: Hold, { revision, history }: AppRecord): boolean {
  return revision === pin.revision || (history[0]?.time ?? '') >= pin.since;
}

/** The stored state without a pin whose inputs have changed. A real run also takes that pin off the cluster. */
export async function liftLapsedPin(
  app: AppSource,
  stored: StoredState,
  { cluster, catalog, log }: { cluster: ClusterSnapshot; catalog: Pick<Catalog, 'isOvertaken'>; log: Logger },
  options: Pick<AppOptions, 'dryRun' | 'command' | 'mayFollow'>,
): Promise<StoredState> {
  const { holds, inventory } = stored;
  const pin = rollbackPinIn(holds);
  if (!pin || app.ending || suspensionIn(holds) || (inventory.record && !wasTried(pin, inventory.record)))
    return stored;
  // Inputs that cannot be read have not been seen to change.
  const head = await app.resolve({ sealed: true }).catch(() => undefined);
  const key = head && (await keyOfInputs(head).catch(() => undefined));
  if (!head || !key || key === pin.failedInputs) return stored;
  if (!options.dryRun) {
    await refuseOlderRevision({ app: { ...app, revision: head.revision }, inventory }, catalog, options);
    if (await removeHold(cluster, pin)) await recordLift(cluster, app.name, head.revision, options.command, log);
  }
  return { ...stored, holds: holds.filter((hold) => hold !== pin) };
}

/** False if another process was quicker. */
async function removeHold({ stateClient, connection }: ClusterSnapshot, pin: Hold): Promise<boolean> {
  let removed = false;
  const others = (holds: Hold[]): Hold[] => {
    const left = holds.filter(
      ({ app, since, failedInputs }) => !failedInputs || app !== pin.app || since !== pin.since,
    );
    removed = left.length < holds.length;
    return left;
  };
  await updateHolds(stateClient, connection.location, others, { dryRun: false });
  return removed;
}

async function recordLift(
  { stateClient, connection: { store, location } }: ClusterSnapshot,
  app: string,
  revision: string,
  command: string,
  log: Logger,
): Promise<void> {
  const action: ActionEntry = {
    id: randomUUID(),
    action: 'resume',
    by: `trueup ${command}`,
    time: new Date().toISOString(),
    summary: `Resume ${app}, since its inputs have changed`,
    revision,
    status: 'closed',
  };
  const configMap = await updateActions(stateClient, store, app, (actions) => [action, ...actions]).catch(
    (error: unknown) => log.warn({ app, error: messageOf(error) }, 'could not record the action'),
  );
  if (configMap) await writeActionEvent(stateClient, { ...configMap, namespace: location.namespace }, app, action, log);
}
