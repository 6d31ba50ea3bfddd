const STATUS = { SIGINT: 130, SIGTERM: 143 } as const;

// npm and `timeout` pass on a signal that the process group got too. That duplicate is not a second request.
const DUPLICATE_MS = 150;

/** The first SIGINT or SIGTERM aborts the signal that this returns. A second exits at once. */
export function watchSignals(on: { first(name: string): void; second(): void }): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (firstAt === undefined) {
        on.first(name);
        controller.abort();
        firstAt = Date.now();
      } else if (Date.now() - firstAt > DUPLICATE_MS) {
        on.second();
        process.exit(STATUS[name]);
      }
    });
  }
  return controller.signal;
}
