import { useLayoutEffect, useState } from 'preact/hooks';
import { messageOf } from '../../../model/problem.js';

const TIMEOUT_MS = 60_000;

export interface Loaded<T> {
  value?: T;
  error?: string;
  status?: number;
}

async function read<T>(url: string): Promise<Loaded<T>> {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.ok) return { value: await response.json() };
  return { error: (await response.text()).trim(), status: response.status };
}

/**
 * Something read from the daemon, one request at a time, and again when `url` or `version` changes. The old value stays
 * on show meanwhile, so a component that must not show another thing's value needs a `key`.
 */
export function useRemote<T>(url: string, version: unknown = ''): Loaded<T> {
  const wanted = `${url} ${version}`;
  const [state, setState] = useState<{ loaded: Loaded<T>; asked?: string; busy?: boolean }>({ loaded: {} });
  useLayoutEffect(() => {
    if (state.busy || state.asked === wanted) return;
    setState({ ...state, asked: wanted, busy: true });
    void read<T>(url)
      .catch((error: unknown) => ({ value: state.loaded.value, error: messageOf(error) }))
      .then((loaded) => setState({ loaded, asked: wanted }));
  });
  return state.loaded;
}
