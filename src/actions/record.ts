import { randomUUID } from 'node:crypto';
import { redact, redactedFor } from '../log/secrets.js';
import type { AppRef } from '../model/app.js';
import type { ActionEntry } from '../model/outcome.js';
import { messageOf } from '../model/problem.js';
import { updateActions } from '../reconcile/index.js';
import { writeActionEvent } from '../sync/action-event.js';
import type { Session } from '../sync/session.js';
import { type Actor, nameOf } from './context.js';

const LONGEST_SUMMARY = 700;

export function newAction(actor: Actor, fields: Omit<ActionEntry, 'id' | 'by' | 'time'>): ActionEntry {
  return { id: randomUUID(), by: nameOf(actor), time: new Date().toISOString(), ...fields };
}

/**
 * Adds an action to an app's history, or updates it there. One that has happened also gets an Event.
 * False for an app that has no inventory yet, and so no history.
 */
export async function recordAction(session: Session, app: AppRef, action: ActionEntry): Promise<boolean> {
  const { client, store, location } = await session.connection(app.cluster);
  const entry = { ...action, summary: redact(redactedFor(app.name, action.summary)).slice(0, LONGEST_SUMMARY) };
  const before = await updateActions(client, store, app.name, (actions) => {
    const known = actions.find(({ id }) => id === entry.id);
    if (!known) return [entry, ...actions];
    // A daemon may have delivered it already.
    return known.status === 'closed' ? actions : actions.map((each) => (each === known ? entry : each));
  });
  if (!before) return false;
  const known = before.actions.find(({ id }) => id === entry.id);
  if (entry.status !== 'pushing' && (known?.status ?? 'pushing') === 'pushing')
    await writeActionEvent(client, { ...before, namespace: location.namespace }, app.name, entry, session.log);
  return true;
}

/** The same, for an action that has already taken effect, and must not be reported as failed. */
export async function recordDone(session: Session, app: AppRef, action: ActionEntry): Promise<void> {
  await recordAction(session, app, action).catch((error: unknown) => {
    session.log.warn({ app: app.name, cluster: app.cluster, error: messageOf(error) }, 'could not record the action');
  });
}
