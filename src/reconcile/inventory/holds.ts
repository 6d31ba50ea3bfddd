import { type Client, hasStatus } from '../../cluster/types.js';
import { stringAt } from '../../model/json.js';
import type { Hold } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { createState, type Send } from './create.js';
import { configMapAt, holdsName, openStored, type StateLocation, stateMetadata } from './location.js';

const HOLDS = 'holds.json';
const HOLDS_VERSION = 1;

export function openHolds(object: Resource | undefined): Hold[] {
  if (!object) return [];
  const what = `The list of holds in ConfigMap ${object.metadata.namespace}/${object.metadata.name}`;
  return openStored<{ holds: Hold[] }>(stringAt(object, 'data', HOLDS), what, HOLDS_VERSION).holds;
}

export function inForce(holds: Hold[]): Hold[] {
  return holds.filter(({ until }) => !until || Date.parse(until) > Date.now());
}

/** The holds that bind an app under any of its names. */
export function holdsOn(holds: Hold[], names: string[]): Hold[] {
  return inForce(holds).filter(({ app }) => app === undefined || names.includes(app));
}

/** The hold that stops a whole app, if there is one. */
export function suspensionIn(holds: Hold[]): Hold | undefined {
  return holds.find((hold) => !hold.object && !hold.revision);
}

/** Takes no app's lock: a hold has to land while a sync is stuck. */
export async function updateHolds(
  client: Client,
  location: StateLocation,
  change: (holds: Hold[]) => Hold[],
  { dryRun }: { dryRun: boolean },
): Promise<Hold[]> {
  const target = configMapAt(location, holdsName(location));
  const send: Send = (write) => (dryRun ? client.dryRun(write) : client.send(write));
  for (let attempt = 0; attempt < 8; attempt++) {
    const live = await client.get(target);
    const before = inForce(openHolds(live));
    const holds = change(before);
    if (JSON.stringify(holds) === JSON.stringify(before)) return holds;
    const data = { [HOLDS]: JSON.stringify({ version: HOLDS_VERSION, holds }) };
    if (!live) {
      const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: stateMetadata(location, target.name), data };
      // A dry run gets no further than a missing state namespace.
      if ((await createState(send, body)) || (dryRun && !(await client.get(target)))) return holds;
      continue;
    }
    try {
      await send({
        verb: 'merge-patch',
        target,
        body: { metadata: { resourceVersion: live.metadata.resourceVersion }, data },
      });
      return holds;
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }
  throw new TrueupError('conflict', 'Others keep changing the holds. Try again.');
}

export function describeHold({ revision, by, since, until, reason }: Hold): string {
  const what = revision ? `held at ${revision.slice(0, 12)}` : 'suspended';
  return `${what} by ${by}${since && ` since ${since}`}${until ? ` until ${until}` : ''}${reason ? `: ${reason}` : ''}`;
}
