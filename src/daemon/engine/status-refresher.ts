import { redactedFor } from '../../log/secrets.js';
import type { AppDefinition } from '../../model/app.js';
import type { AppOutcome } from '../../model/outcome.js';
import { fetchedKey } from '../../model/pin.js';
import { messageOf } from '../../model/problem.js';
import { readStatus } from '../../sync/status.js';
import { inShard } from '../shard.js';
import type { AppRecord } from '../store.js';
import { coalesce } from '../time/coalesce.js';
import type { ClusterApps } from './cluster-apps.js';
import type { Services } from './services.js';

const GAP_MS = 1000;
/** Pods are not watched, and one can get stuck without any change to its workload. */
const RECHECK_MS = 15_000;

/** Updates the health in a sync's record. A blocked or suspended app keeps its own reason. */
function withHealth(record: AppRecord, { health, healthReason, reason, errors, revisions }: AppOutcome): AppRecord {
  const { outcome } = record;
  const held = ['blocked', 'awaiting-approval', 'suspended'].includes(outcome.state);
  const keepsReason = held || (outcome.state !== 'synced' && health === outcome.health);
  return {
    ...record,
    healthCheckedAt: new Date().toISOString(),
    outcome: {
      ...outcome,
      health,
      healthReason,
      // The recorded error may be of someone else's sync, and is not among this outcome's.
      reason: keepsReason ? outcome.reason : errors.length > 0 ? healthReason : reason,
      revisions: revisions?.healthy ? { ...outcome.revisions, healthy: revisions.healthy } : outcome.revisions,
    },
  };
}

/**
 * Reads inventories and health between syncs. On a standby, that is all that the store holds. On the leader it keeps
 * health current, and notices a sync by someone else.
 */
export class StatusRefresher {
  /** Whether it has ever read the cluster. */
  hasRead = false;
  private readonly stale = new Set<string>();
  /** The time of each app's approval that has already brought on a sync. */
  private readonly approvals = new Map<string, string>();
  private readonly rechecks = new Set<string>();
  private readonly refreshSoon = coalesce(() => this.refreshStale(), GAP_MS);

  constructor(
    private readonly apps: ClusterApps,
    private readonly services: Pick<Services, 'session' | 'store' | 'shard' | 'dryRun' | 'log' | 'stopping' | 'spawn'>,
  ) {}

  markStale(name: string): void {
    if (!inShard(this.apps.ref(name), this.services.shard)) return;
    this.stale.add(name);
    this.refreshIfStale(name);
  }

  /** An app that is being synced is left until its sync has ended. */
  refreshIfStale(name: string): void {
    if (this.stale.has(name) && !this.apps.isRunning(name)) this.services.spawn(this.refreshSoon);
  }

  async refreshAll(): Promise<void> {
    const { store, shard } = this.services;
    const wanted = (name: string): boolean => inShard(this.apps.ref(name), shard);
    const records = store.on(this.apps.cluster).filter(({ outcome }) => wanted(outcome.name));
    await this.refresh(wanted, records);
  }

  private async refreshStale(): Promise<void> {
    const names = new Set([...this.stale].filter((name) => !this.apps.isRunning(name)));
    for (const name of names) this.stale.delete(name);
    const records = [...names].flatMap((name) => this.services.store.get(this.apps.ref(name)) ?? []);
    if (names.size > 0) await this.refresh((name) => names.has(name), records);
  }

  /** `records` is what the store now has of the wanted apps. */
  private async refresh(wanted: (name: string) => boolean, records: AppRecord[]): Promise<void> {
    const { apps } = this;
    const { cluster, listed } = apps;
    const { session, store, stopping, dryRun, log } = this.services;
    if (stopping.aborted) return;
    const select = ({ name, origin }: AppDefinition): boolean => wanted(name) && (!origin.adHoc || listed.has(name));
    const recordHealth = apps.term && !dryRun ? { log, fence: apps.term.fence } : undefined;
    const status = await readStatus(session, { clusters: [cluster], select, recordHealth }).catch((error: unknown) =>
      log.debug({ cluster, error: messageOf(error) }, 'cannot read the status'),
    );
    if (!status || stopping.aborted) return;

    const checkedAt = new Map(records.map((record) => [record.outcome.name, record.checkedAt]));
    const syncedMeanwhile = (name: string): boolean =>
      apps.isRunning(name) || store.get({ name, cluster })?.checkedAt !== checkedAt.get(name);
    for (const outcome of status.apps) {
      if (outcome.health === 'progressing' || outcome.health === 'failed') this.recheckLater(outcome.name);
      if (!syncedMeanwhile(outcome.name)) this.record(redactedFor(outcome.name, outcome));
      else if (apps.term) this.markStale(outcome.name);
    }
    this.hasRead ||= status.errors.length === 0 || status.apps.length > 0;
    if (status.errors.length > 0) return;
    const found = new Set(status.apps.map(({ name }) => name));
    for (const { outcome } of records) {
      if (found.has(outcome.name) || syncedMeanwhile(outcome.name)) continue;
      if (!apps.term || !listed.has(outcome.name)) store.remove(outcome);
    }
  }

  private recheckLater(name: string): void {
    if (this.rechecks.has(name)) return;
    this.rechecks.add(name);
    setTimeout(() => {
      this.rechecks.delete(name);
      if (!this.services.stopping.aborted) this.markStale(name);
    }, RECHECK_MS).unref();
  }

  private record(outcome: AppOutcome): void {
    const { apps } = this;
    const { store } = this.services;
    const app = apps.listed.get(outcome.name)?.app;
    const syncedByOthers = apps.term && apps.guard.observe(outcome.name, fetchedKey(outcome));
    const isApproved =
      outcome.approval?.time !== undefined && outcome.approval.time !== this.approvals.get(outcome.name);
    if (outcome.approval?.time) this.approvals.set(outcome.name, outcome.approval.time);
    else this.approvals.delete(outcome.name);
    if ((syncedByOthers || (apps.term && isApproved)) && apps.inventoriesReadAt !== undefined)
      apps.refetch(outcome.name);
    if (apps.term && store.get(outcome)?.led) store.amend(outcome, (record) => withHealth(record, outcome));
    else store.record(outcome, { led: false, source: app?.source, ref: app?.ref });
  }
}
