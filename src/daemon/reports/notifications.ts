import type { Topic } from '../../config/daemon-reports.js';
import { redact } from '../../log/secrets.js';
import { type AppRef, appKey } from '../../model/app.js';
import type { AppOutcome, Change } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { count, series, shortCommit } from '../../report/words.js';
import { rollbackPinIn } from '../../sync/stages/rollback-pin.js';
import { NO_ROLLBACK } from '../../sync/status.js';
import type { AppStore, DaemonInfo, StoreEvent } from '../store.js';

/** What goes into a Kubernetes Event or to a notification target. It holds no secret and no diff. */
export interface Notification {
  topic: Topic | 'sync';
  time: string;
  message: string;
  /** Absent for what belongs to no one app. */
  app?: AppRef & { revision: string };
  object?: Pick<Change, 'apiVersion' | 'kind' | 'namespace' | 'name'>;
  managers?: string[];
  repaired?: boolean;
}

type Item = Omit<Notification, 'time' | 'app'>;

const LONGEST_MESSAGE = 1000;
const UNHEALTHY = 'unhealthy';

/** Failed health is a failure of its own, so that a sync that keeps failing does not hide an outage. */
function failuresOf({ state, health, healthReason, errors, reason, warnings, holds }: AppOutcome): Problem[] {
  const failures = state === 'failed' ? [errors[0] ?? { code: 'failed', message: reason ?? 'the sync failed' }] : [];
  if (health === 'failed' && failures[0]?.code !== UNHEALTHY) {
    failures.push({ code: UNHEALTHY, message: healthReason ?? reason ?? 'an object has failed' });
  }
  const rolledBack = rollbackPinIn(holds);
  if (rolledBack) {
    const message = `pinned to ${shortCommit(rolledBack.revision ?? '')} until its inputs change, since ${rolledBack.reason}`;
    failures.push({ code: 'rolled-back', message });
  }
  failures.push(...warnings.filter(({ code }) => code === NO_ROLLBACK));
  return failures.length > 0 ? failures : warnings.filter(({ code }) => code === 'fight').slice(0, 1);
}

function driftItem(change: Change): Item {
  const { apiVersion, kind, namespace, name, driftedBy: managers = [], applied: repaired = false } = change;
  const what =
    change.action === 'create' ? 'was deleted' : `was changed${managers.length ? ` by ${series(managers)}` : ''}`;
  const message = `${describe(change)} ${what}, and ${repaired ? 'is repaired' : 'is not repaired'}`;
  return { topic: 'drift', message, object: { apiVersion, kind, namespace, name }, managers, repaired };
}

function withSource({ source, message }: Problem): string {
  return source ? `${source}: ${message}` : message;
}

/** Turns the store's changes into notifications. A failure is reported when it begins, and again only when its code changes. */
export function subscribeToNotifications(store: AppStore, notify: (notification: Notification) => void): () => void {
  const failing = new Map<string, string[]>();
  /** The plan of each app that has been announced as waiting. */
  const awaited = new Map<string, string>();
  let reported = new Map<string, Problem>();

  function publish(item: Item, app?: Notification['app']): void {
    notify({ ...item, app, time: new Date().toISOString(), message: redact(item.message).slice(0, LONGEST_MESSAGE) });
  }

  function* ofApproval(outcome: AppOutcome): Generator<Item> {
    const { state, approval, changes, revision, reason } = outcome;
    if (state === 'synced' || changes.some(({ applied, cause }) => applied && cause !== 'drift'))
      awaited.delete(appKey(outcome));
    // A plan that was made before a repair is about to be made again.
    if (state !== 'awaiting-approval' || !approval || changes.some(({ applied }) => applied)) return;
    if (awaited.get(appKey(outcome)) === approval.plan) return;
    awaited.set(appKey(outcome), approval.plan);
    yield { topic: 'approval', message: `${count(changes.length, 'change')} for ${shortCommit(revision)}: ${reason}` };
  }

  function* ofApp({ record, previous, drift }: Extract<StoreEvent, { type: 'app' }>): Generator<Item> {
    const { outcome, lastApplied } = record;
    const commit = shortCommit(outcome.revision);
    const fromGit = lastApplied?.changes.filter(({ cause }) => cause !== 'drift') ?? [];
    if (lastApplied !== previous?.lastApplied && fromGit.length > 0 && outcome.ok) {
      yield { topic: 'sync', message: `made ${count(fromGit.length, 'change')} for ${commit}` };
    }
    yield* drift.map(driftItem);
    yield* ofApproval(outcome);
    const [failures, before] = [failuresOf(outcome), failing.get(appKey(outcome))];
    // An outage is not over while its pods start again, or cannot be read.
    const stillDown = before?.includes(UNHEALTHY) && ['progressing', 'unknown'].includes(outcome.health);
    if (failures.length > 0 || stillDown) {
      failing.set(appKey(outcome), [...failures.map(({ code }) => code), ...(stillDown ? [UNHEALTHY] : [])]);
      for (const failure of failures) {
        if (!before?.includes(failure.code)) yield { topic: 'failure', message: withSource(failure) };
      }
    } else if (before && (outcome.state === 'synced' || store.info().dryRun) && outcome.health !== 'progressing') {
      failing.delete(appKey(outcome));
      yield { topic: 'recovery', message: `recovered at ${commit}` };
    }
  }

  function* ofDaemon({ errors, clusters }: DaemonInfo): Generator<Item> {
    // A standby has the same errors from git as the leader, which reports them.
    const leading = clusters.some((cluster) => cluster.leading);
    const now = new Map(errors.map((error) => [`${error.code} ${error.subject}`, error]));
    for (const [key, error] of reported) {
      if (!now.has(key)) yield { topic: 'recovery', message: `no longer so: ${withSource(error)}` };
    }
    const before = reported;
    reported = new Map([...now].filter(([key, { code }]) => leading || code === 'lease' || before.has(key)));
    for (const [key, error] of reported) if (!before.has(key)) yield { topic: 'failure', message: withSource(error) };
  }

  return store.subscribe((event) => {
    if (event.type === 'info') for (const item of ofDaemon(event.info)) publish(item);
    else if (event.type === 'removed') for (const known of [failing, awaited]) known.delete(appKey(event.app));
    else if (event.type === 'app' && event.record.led) {
      const { name, cluster, revision } = event.record.outcome;
      for (const item of ofApp(event)) publish(item, { name, cluster, revision });
    }
  });
}
