/** The passes that have begun to write. A reload, a shutdown and the release of a Lease all let them finish. */
export class InFlightWrites {
  private readonly passes = new Map<Promise<void>, string>();

  /** Returns the function to call when the pass has ended. */
  begin(cluster: string): () => void {
    let resolveEnded = (): void => {};
    const ended = new Promise<void>((resolve) => {
      resolveEnded = resolve;
    });
    this.passes.set(ended, cluster);
    return () => {
      this.passes.delete(ended);
      resolveEnded();
    };
  }

  /** One promise for each pass that is writing now, on this cluster or on any. */
  on(cluster?: string): Promise<void>[] {
    return [...this.passes].filter(([, where]) => !cluster || where === cluster).map(([ended]) => ended);
  }
}
