import { type AppRef, appKey } from '../../model/app.js';
import { remember } from '../../model/memo.js';
import type { Progress } from '../../model/outcome.js';
import { IDLE, isIdle, isReady, type QueueEvent, type QueueItem, type SyncResult, step, type Trigger } from './item.js';

/** The right to sync one app. Once it is finished, `progress` and `finish` do nothing. */
export interface RunningSync {
  readonly signal: AbortSignal;
  abort(): void;
  isFinished(): boolean;
  progress(phase: Progress['phase']): void;
  finish(result?: SyncResult): void;
}

interface Entry {
  app: AppRef;
  item: QueueItem;
  sync?: RunningSync;
  timer?: NodeJS.Timeout;
}

/** Timers run on the steady clock and requeue times on the wall clock, so the two are compared this often. */
const LONGEST_TIMER_MS = 60_000;

/**
 * The daemon's one queue, keyed by app and cluster. It stores the items, and does the work that `step` asks for.
 * It outlives a reload, so an app is never synced under the old and the new config at once.
 */
export class WorkQueue {
  private readonly entries = new Map<string, Entry>();
  /** For each cluster, the names of the apps that became ready, oldest first. */
  private readonly ready = new Map<string, Set<string>>();

  constructor(private readonly onReady: (cluster: string) => void) {}

  get(app: AppRef): QueueItem {
    return this.entries.get(appKey(app))?.item ?? IDLE;
  }

  runningSync(app: AppRef): RunningSync | undefined {
    return this.entries.get(appKey(app))?.sync;
  }

  enqueue(app: AppRef, trigger: Trigger): void {
    this.send(app, { type: 'enqueue', trigger });
  }

  /** Ends the wait of the app's running sync, now or when it reaches one. */
  supersede(app: AppRef): void {
    this.send(app, { type: 'supersede' });
  }

  remove(app: AppRef): void {
    this.send(app, { type: 'remove' });
  }

  clear(): void {
    for (const { app } of this.entries.values()) this.remove(app);
  }

  /** The names that `takeReady` would look at. */
  readyOn(cluster: string): string[] {
    return [...(this.ready.get(cluster) ?? [])];
  }

  /** An app that is taken and not started stays pending, and is offered again when it is next enqueued. */
  takeReady(cluster: string, names = this.readyOn(cluster)): { name: string; trigger: Trigger }[] {
    const ready = this.ready.get(cluster);
    for (const name of names) ready?.delete(name);
    if (ready?.size === 0) this.ready.delete(cluster);
    return names.flatMap((name) => {
      const item = this.get({ name, cluster });
      return item.pending && isReady(item) ? [{ name, trigger: item.pending }] : [];
    });
  }

  /** Undefined when the app is being synced already. */
  start(app: AppRef): RunningSync | undefined {
    if (this.get(app).running) return undefined;
    const entry = this.send(app, { type: 'start' });
    const controller = new AbortController();
    const sync: RunningSync = {
      signal: controller.signal,
      abort: () => controller.abort(),
      isFinished: () => entry.sync !== sync,
      progress: (phase) => {
        if (!sync.isFinished()) this.send(app, { type: 'progress', phase });
      },
      finish: (result) => {
        if (sync.isFinished()) return;
        entry.sync = undefined;
        this.send(app, { type: 'finish', result, now: Date.now(), jitter: Math.random() });
      },
    };
    entry.sync = sync;
    return sync;
  }

  private send({ name, cluster }: AppRef, event: QueueEvent): Entry {
    const app = { name, cluster };
    const entry = remember(this.entries, appKey(app), (): Entry => ({ app, item: IDLE }));
    const { item, work } = step(entry.item, event);
    entry.item = item;
    if (!item.requeue) clearTimeout(entry.timer);
    if (isIdle(item)) this.entries.delete(appKey(app));
    for (const task of work) {
      if (task.type === 'sync') this.offer(app);
      else if (task.type === 'end-wait') entry.sync?.abort();
      else this.setTimer(entry, task.at);
    }
    return entry;
  }

  private offer({ name, cluster }: AppRef): void {
    remember(this.ready, cluster, () => new Set()).add(name);
    this.onReady(cluster);
  }

  private setTimer(entry: Entry, at: number): void {
    const fire = (): void => void this.send(entry.app, { type: 'timer', now: Date.now() });
    entry.timer = setTimeout(fire, Math.min(at - Date.now(), LONGEST_TIMER_MS)).unref();
  }
}
