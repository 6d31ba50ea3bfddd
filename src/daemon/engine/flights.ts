import { remember } from '../../model/memo.js';
import type { Run } from './types.js';

/** The passes under way on each cluster. One that has begun to write outlives a reload, and keeps its apps till it ends. */
export class Flights {
  private readonly runs = new Map<string, Map<string, Run>>();
  private readonly writers = new Map<Promise<void>, string>();

  runsOn(cluster: string): Map<string, Run> {
    return remember(this.runs, cluster, () => new Map());
  }

  /** A pass has begun to write. Gives the function to call at its end. */
  takeOff(cluster: string): () => void {
    let land = (): void => {};
    const landed = new Promise<void>((resolve) => {
      land = resolve;
    });
    this.writers.set(landed, cluster);
    return () => {
      this.writers.delete(landed);
      land();
    };
  }

  /** One promise for each pass that is writing now, on this cluster or on any. */
  writing(cluster?: string): Promise<void>[] {
    return [...this.writers].filter(([, where]) => !cluster || where === cluster).map(([landed]) => landed);
  }

  /** Frees the apps of the passes that only read, and so are not to be heard any more. */
  dropReaders(): void {
    for (const runs of this.runs.values()) for (const [name, run] of runs) if (!run.writes()) runs.delete(name);
  }
}
