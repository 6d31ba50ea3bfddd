import { hostname } from 'node:os';
import { EVENTS } from '../cluster/built-in.js';
import { type Client, hasStatus } from '../cluster/types.js';
import type { Logger } from '../log/logger.js';
import { FIELD_MANAGER } from '../model/marks.js';
import type { ActionEntry } from '../model/outcome.js';
import { messageOf } from '../model/problem.js';

/** `set-image` gives `SetImage`. */
function reasonOf(action: string): string {
  return action.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase());
}

/**
 * Writes the Event of an action on one of trueup's ConfigMaps. It is named after the action, so two processes that both
 * write it make one. A failure is only logged: the action has happened.
 */
export async function writeActionEvent(
  client: Client,
  configMap: { namespace: string; name: string; uid?: string },
  subject: string,
  { id, action, by, time, summary }: ActionEntry,
  log: Logger,
): Promise<void> {
  const { namespace, name, uid } = configMap;
  const body = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `${name}.${id}`, namespace },
    involvedObject: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name, uid },
    type: 'Normal',
    reason: reasonOf(action),
    message: `${subject}: ${summary}, by ${by}`,
    source: { component: FIELD_MANAGER, host: hostname() },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  try {
    const target = { type: EVENTS, namespace, name: body.metadata.name };
    await client.send({ verb: 'create', target, body, manager: FIELD_MANAGER });
  } catch (error) {
    if (!hasStatus(error, 409)) log.warn({ subject, error: messageOf(error) }, 'could not write an Event');
  }
}
