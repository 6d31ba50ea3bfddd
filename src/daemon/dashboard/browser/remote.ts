import { messageOf } from '../../../model/problem.js';

export interface Loaded<T> {
  value?: T;
  error?: string;
}

/** Something read from the daemon, and read again when `version` changes. The old value stays on show meanwhile. */
export function remote<T>(url: URL, changed: () => void): (version: unknown) => Loaded<T> {
  let loaded: Loaded<T> = {};
  let asked: unknown;
  let busy = false;

  async function read(): Promise<Loaded<T>> {
    const response = await fetch(url, { signal: AbortSignal.timeout(30_000) });
    return response.ok ? { value: await response.json() } : { error: (await response.text()).trim() };
  }

  return (version) => {
    if (version === asked || busy) return loaded;
    [asked, busy] = [version, true];
    void read()
      .catch((error: unknown) => ({ ...loaded, error: messageOf(error) }))
      .then((result) => {
        [loaded, busy] = [result, false];
        changed();
      });
    return loaded;
  };
}
