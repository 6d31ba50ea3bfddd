import { createContext, type VNode } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { SessionInfo } from '../../actions/wire.js';
import { urlOf } from './address.js';

const CHECK_MS = 5000;

export const SessionContext = createContext<SessionInfo | undefined>(undefined);

export function post(path: string, body: object): Promise<Response> {
  const headers = { 'content-type': 'application/json' };
  return fetch(urlOf(path), { method: 'POST', headers, body: JSON.stringify(body) });
}

/** Takes what was shown off the screen. Signing in again leads back to the same view. */
export function leave({ partly = false } = {}): void {
  const address = urlOf('auth/signed-out');
  if (location.search) address.searchParams.set('to', location.search.slice(1));
  if (partly) address.searchParams.set('partly', '');
  location.replace(address);
}

/** Read again from time to time, since a session can end elsewhere and config.toml can change. */
export function useSession(): SessionInfo | undefined {
  const [session, setSession] = useState<SessionInfo>();
  useEffect(() => {
    let known = '';
    const read = async (): Promise<void> => {
      const response = await fetch(urlOf('api/v1/session'), { signal: AbortSignal.timeout(CHECK_MS * 2) });
      // Without sign-in the challenge is for a password, which the browser asks for itself.
      if (response.status === 401 && response.headers.get('www-authenticate')?.startsWith('Bearer')) return leave();
      const text = response.ok ? await response.text() : known;
      if (text !== known) setSession(JSON.parse(text));
      known = text;
    };
    // The page as a whole says when the daemon has gone.
    const check = (): void => void read().catch(() => {});
    check();
    const timer = setInterval(check, CHECK_MS);
    return () => clearInterval(timer);
  }, []);
  return session;
}

export function Account(): VNode | null {
  const { user, expiresAt } = useContext(SessionContext) ?? {};
  const [hasFailed, setFailed] = useState(false);
  if (!user) return null;
  const signOut = async (): Promise<void> => {
    const response = await post('auth/sign-out', {}).catch(() => undefined);
    if (response?.ok) leave({ partly: !(await response.json()).everywhere });
    else setFailed(true);
  };
  return (
    <span class="account">
      <span title={user.email}>{user.name}</span>
      {expiresAt && (
        <button type="button" class={hasFailed ? 'button danger' : 'button'} onClick={signOut}>
          {hasFailed ? 'Not signed out: try again' : 'Sign out'}
        </button>
      )}
    </span>
  );
}
