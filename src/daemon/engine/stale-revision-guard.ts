/**
 * Keeps the daemon from undoing a sync that is newer than its own view of git, such as one by `set-image` or by the
 * previous leader. An app may be written only from a fetch that began after its inventory's commit was first seen.
 * A revision here is a `fetchedKey`, so a newer chart counts as a newer commit does.
 */
export class StaleRevisionGuard {
  private readonly inInventory = new Map<string, { revision: string; firstSeenAt: number }>();
  private readonly lastSyncedByUs = new Map<string, string>();

  /** Records the commit in an app's inventory. True when it is new, and someone else put it there. */
  observe(app: string, revision: string): boolean {
    const known = this.inInventory.get(app);
    if (known?.revision === revision) return false;
    const ours = this.lastSyncedByUs.get(app) === revision;
    this.inInventory.set(app, { revision, firstSeenAt: ours ? (known?.firstSeenAt ?? 0) : performance.now() });
    return !ours;
  }

  /** Rules out every fetch so far, because someone who may know a newer commit has acted on the app. */
  requireFetch(app: string): void {
    this.inInventory.set(app, { revision: this.inInventory.get(app)?.revision ?? '', firstSeenAt: performance.now() });
  }

  /** Only our last commit counts as ours: after a force-push, someone else may sync an earlier one. */
  recordOwnSync(app: string, revision: string, wrote: boolean): void {
    this.lastSyncedByUs.set(app, revision);
    if (wrote) this.observe(app, revision);
  }

  allows(app: string, fetchedAt: number): boolean {
    return fetchedAt > (this.inInventory.get(app)?.firstSeenAt ?? 0);
  }

  forget(app: string): void {
    this.inInventory.delete(app);
    this.lastSyncedByUs.delete(app);
  }
}
