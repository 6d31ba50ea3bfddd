import { hash, randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { SignInSettings } from '../../config/daemon-sign-in.js';
import type { Logger } from '../../log/logger.js';
import { type Exchange, sendJson } from '../http/route.js';
import type { Caller } from '../http/viewer.js';
import { SealedCookie } from './cookies.js';
import { sendPage } from './pages.js';
import { type Attempt, explain, Provider } from './provider.js';
import { type Account, accountOf, callerOf } from './rights.js';
import type { SignOutList } from './sign-outs.js';

interface Session {
  id: string;
  account: Account;
  expiresAt: number;
}

const ATTEMPT_MS = 600_000;
const LONGEST_QUERY = 1000;

/** Only a query is kept, so a link to sign in cannot lead anywhere but to the page. */
function viewIn({ searchParams }: URL): string {
  const query = new URLSearchParams(searchParams.get('to') ?? '').toString();
  return query.length > LONGEST_QUERY ? '' : query;
}

/** Begins, recognizes and ends people's sessions, under one version of the settings. */
export class Sessions {
  private readonly provider: Provider;
  private readonly cookie: SealedCookie<Session>;

  constructor(
    readonly settings: SignInSettings,
    private readonly signOuts: SignOutList,
    private readonly log: Logger,
  ) {
    this.provider = new Provider(settings);
    this.cookie = new SealedCookie(settings, 'session');
  }

  async fromCookie(request: IncomingMessage): Promise<Caller | undefined> {
    const session = await this.cookie.read(request);
    if (!session) return undefined;
    const { id, account, expiresAt } = session;
    const lasts = async (fresh = false): Promise<boolean> =>
      Date.now() < expiresAt && !(await this.signOuts.has(id, { fresh }));
    if (!(await lasts(request.method === 'POST'))) return undefined;
    const caller = callerOf(account, this.settings.rights, expiresAt);
    // The cookie is opened again, so that a new key ends the streams too.
    return caller && { ...caller, lasts: async () => (await lasts()) && !!(await this.cookie.read(request)) };
  }

  async fromIdToken(token: string): Promise<Caller | undefined> {
    const claims = await this.provider.verify(token).catch((error: unknown) => {
      this.log.debug({ error: explain(error) }, 'refused an ID token');
    });
    if (!claims) return undefined;
    const expiresAt = claims.exp * 1000;
    const caller = callerOf(accountOf(claims, this.settings), this.settings.rights, expiresAt);
    return caller && { ...caller, lasts: async () => Date.now() < expiresAt };
  }

  async begin({ response, url }: Exchange): Promise<void> {
    const to = viewIn(url);
    try {
      const { address, attempt } = await this.provider.begin();
      await this.attemptCookie(attempt.state).write(response, { ...attempt, to }, Date.now() + ATTEMPT_MS);
      response.writeHead(302, { location: address.href }).end();
    } catch (error) {
      this.log.warn({ error: explain(error) }, 'could not begin a sign-in');
      sendPage(response, 502, { title: 'Cannot sign in', text: explain(error), to });
    }
  }

  async finish({ request, response, url }: Exchange): Promise<void> {
    const { settings, log } = this;
    const cookie = this.attemptCookie(url.searchParams.get('state') ?? '');
    const attempt = await cookie.read(request);
    if (!attempt) {
      const text = 'This sign-in took too long, was used already, or began in another browser.';
      return sendPage(response, 400, { title: 'Not signed in', text });
    }
    const { to } = attempt;
    cookie.clear(response);
    try {
      const claims = await this.provider.finish(url.search, attempt);
      const account = accountOf(claims, settings);
      const who = { subject: account.subject, user: account.name };
      if (account.groups.length === 0) {
        const why =
          settings.groupsClaim in claims
            ? 'none of your groups has a right in config.toml'
            : `the provider sent no "${settings.groupsClaim}" claim`;
        log.warn({ ...who, error: why }, 'refused a sign-in');
        return sendPage(response, 403, { title: 'No access', text: `You are ${account.name}, but ${why}.`, to });
      }
      const session = { id: randomBytes(16).toString('hex'), account, expiresAt: Date.now() + settings.sessionMs };
      await this.cookie.write(response, session, session.expiresAt);
      log.info({ ...who, groups: account.groups }, 'signed in');
      response.writeHead(303, { location: settings.url + (to && `?${to}`) }).end();
    } catch (error) {
      log.warn({ error: explain(error) }, 'refused a sign-in');
      sendPage(response, 403, { title: 'Not signed in', text: explain(error), to });
    }
  }

  async end({ request, response }: Exchange): Promise<void> {
    const session = await this.cookie.read(request);
    const everywhere = !session || (await this.signOuts.add(session.id, session.expiresAt));
    if (session) this.log.info({ subject: session.account.subject, user: session.account.name }, 'signed out');
    this.cookie.clear(response);
    sendJson(response, 200, { everywhere });
  }

  /** It waits for a click, since the provider would otherwise sign the person straight back in. */
  showEnded({ response, url }: Exchange): void {
    const text = url.searchParams.has('partly')
      ? 'Your session has ended in this browser and on this replica. Other replicas could not be told.'
      : 'Your session has ended.';
    sendPage(response, 200, { title: 'Signed out', text, to: viewIn(url) });
  }

  /** One for each attempt, since several tabs may sign in at once. */
  private attemptCookie(state: string): SealedCookie<Attempt & { to: string }> {
    return new SealedCookie(this.settings, `attempt-${hash('sha256', state).slice(0, 12)}`);
  }
}
