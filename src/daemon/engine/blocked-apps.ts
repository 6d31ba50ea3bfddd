import { type AppRef, appKey } from '../../model/app.js';
import { remember } from '../../model/memo.js';

interface Wait {
  dependencies: string[];
  blocked: boolean;
  dependencyChanged: boolean;
}

/** Finds the blocked apps that are worth another try, because an app that they depend on has changed. */
export class BlockedApps {
  private readonly waits = new Map<string, Wait>();
  private readonly dependents = new Map<string, Set<string>>();
  private readonly unblocked = new Set<string>();

  /** A dependency may change after the sync has looked at it, so changes count from the start of the sync. */
  syncStarted(app: AppRef & { after: AppRef[] }): void {
    this.forget(app);
    const dependencies = app.after.map(appKey);
    if (dependencies.length === 0) return;
    this.waits.set(appKey(app), { dependencies, blocked: false, dependencyChanged: false });
    for (const dependency of dependencies) remember(this.dependents, dependency, () => new Set()).add(appKey(app));
  }

  syncEnded(app: AppRef, blocked: boolean): void {
    if (blocked) this.update(appKey(app), { blocked });
    else this.forget(app);
  }

  changed(dependency: AppRef): void {
    for (const key of this.dependents.get(appKey(dependency)) ?? []) this.update(key, { dependencyChanged: true });
  }

  /** The keys of the apps to try again. Each is given once for each sync. */
  takeUnblocked(): Set<string> {
    const keys = new Set(this.unblocked);
    for (const key of keys) this.drop(key);
    return keys;
  }

  forget(app: AppRef): void {
    this.drop(appKey(app));
  }

  private update(key: string, change: Partial<Wait>): void {
    const wait = this.waits.get(key);
    if (!wait) return;
    Object.assign(wait, change);
    if (wait.blocked && wait.dependencyChanged) this.unblocked.add(key);
  }

  private drop(key: string): void {
    for (const dependency of this.waits.get(key)?.dependencies ?? []) {
      const dependents = this.dependents.get(dependency);
      dependents?.delete(key);
      if (dependents?.size === 0) this.dependents.delete(dependency);
    }
    this.waits.delete(key);
    this.unblocked.delete(key);
  }
}
