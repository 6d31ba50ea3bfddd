import { recordRollback, rollBackFailedRelease } from '../../actions/rollback/automatic.js';
import type { AppOutcome, Hold } from '../../model/outcome.js';
import { messageOf, type Problem } from '../../model/problem.js';
import { rollbackPinIn } from '../../sync/stages/rollback-pin.js';
import type { ClusterApps, ListedApp } from './cluster-apps.js';
import type { Services } from './services.js';

function mayHaveFailed({ state, health }: AppOutcome): boolean {
  return state === 'failed' || (['blocked', 'awaiting-approval'].includes(state) && health !== 'healthy');
}

/** Follows up the syncs of apps with `on_failure = "rollback"`. The hold that it places brings on the next sync. */
export class AutoRollback {
  private readonly busy = new Set<string>();
  /** Why an app's failed release was not rolled back. */
  private readonly refusals = new Map<string, { revision: string; problem: Problem }>();
  /** For each pinned app, when the pin was placed that has had its first sync. */
  private readonly syncedPins = new Map<string, string>();

  constructor(
    private readonly apps: ClusterApps,
    private readonly services: Pick<Services, 'session' | 'store' | 'dryRun' | 'log' | 'stopping' | 'spawn'>,
  ) {}

  /** Returns the warnings to show with the outcome. */
  syncEnded(listed: ListedApp, outcome: AppOutcome): Problem[] {
    const { name, policy } = listed.app;
    const pin = rollbackPinIn(outcome.holds);
    const isSuspect = policy.onFailure === 'rollback' && !pin && mayHaveFailed(outcome);
    if (!isSuspect || this.refusals.get(name)?.revision !== outcome.revision) this.refusals.delete(name);
    if (!pin) this.syncedPins.delete(name);
    if (this.services.dryRun || listed.closedReason !== undefined) return [];
    if (pin && this.syncedPins.get(name) !== pin.since) this.afterFirstSync(name, pin);
    if (isSuspect && !this.busy.has(name)) {
      this.busy.add(name);
      this.services.spawn(() => this.rollBack(listed, outcome).finally(() => this.busy.delete(name)));
    }
    const refusal = this.refusals.get(name);
    return refusal ? [refusal.problem] : [];
  }

  private afterFirstSync(name: string, pin: Hold): void {
    const { apps } = this;
    if (!apps.activeTerm()) return;
    this.syncedPins.set(name, pin.since);
    this.services.spawn(() => recordRollback(this.services.session, apps.ref(name), pin));
    // Git may have other inputs already, and only a sync after this one lifts the pin.
    apps.enqueue(name, 'hold');
  }

  private async rollBack({ app, snapshot: { catalog } }: ListedApp, outcome: AppOutcome): Promise<void> {
    const { session, store, stopping: signal, log } = this.services;
    const term = this.apps.activeTerm();
    if (!term) return;
    try {
      const problem = await rollBackFailedRelease({ session, catalog, signal }, app, outcome, term.fence);
      if (!problem || this.refusals.has(app.name)) return;
      this.refusals.set(app.name, { revision: outcome.revision, problem });
      log.warn({ app: app.name, cluster: app.cluster, code: problem.code }, problem.message);
      store.amend(app, (record) => ({
        ...record,
        outcome: { ...record.outcome, warnings: [...record.outcome.warnings, problem] },
      }));
    } catch (error) {
      if (!signal.aborted)
        log.warn({ app: app.name, cluster: app.cluster, error: messageOf(error) }, 'could not roll back');
    }
  }
}
