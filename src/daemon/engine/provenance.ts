/**
 * Keeps the daemon from undoing a sync that is newer than its own view of git, such as one by `set-image` or by the
 * last leader. An app may be written only from a fetch that began after its inventory's commit was first seen.
 */
export class Provenance {
  private readonly seen = new Map<string, { revision: string; at: number }>();
  private readonly own = new Map<string, string>();

  /** Takes note of the commit in an app's inventory. True when it is news. */
  saw(app: string, revision: string): boolean {
    if (this.seen.get(app)?.revision === revision) return false;
    const ours = this.own.get(app) === revision;
    this.seen.set(app, { revision, at: ours ? (this.seen.get(app)?.at ?? 0) : performance.now() });
    return !ours;
  }

  /** Someone who knows a newer git has touched the app's objects. */
  doubt(app: string): void {
    this.seen.set(app, { revision: this.seen.get(app)?.revision ?? '', at: performance.now() });
  }

  /** A pass of ours ran at this commit. Earlier ones no longer count as ours: a force-push may bring one back. */
  ran(app: string, revision: string, wrote: boolean): void {
    this.own.set(app, revision);
    if (wrote) this.saw(app, revision);
  }

  allows(app: string, fetchedAt: number): boolean {
    return fetchedAt > (this.seen.get(app)?.at ?? 0);
  }

  forget(app: string): void {
    this.seen.delete(app);
    this.own.delete(app);
  }
}
