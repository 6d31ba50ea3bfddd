// Decides who the caller of a route is: the token's holder, a scraper, the local user, or someone who has signed in.
import type { IncomingMessage } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { DaemonSettings } from '../../config/daemon.js';
import type { SignInSettings } from '../../config/daemon-sign-in.js';
import type { Logger } from '../../log/logger.js';
import type { Session } from '../../sync/session.js';
import {
  admitByToken,
  crossSiteRefusal,
  type Gate,
  hasToken,
  isForwarded,
  type Refusal,
  type Visit,
} from '../http/guard.js';
import { type Exchange, type Route, sendText } from '../http/route.js';
import { type Caller, NOBODY, READER } from '../http/viewer.js';
import { STYLE } from './pages.js';
import { isScraper } from './scrapers.js';
import type { Sessions } from './sessions.js';
import { SignOutList } from './sign-outs.js';

interface SignInOptions {
  /** Asked at each request, since the config can change. */
  session(): Session;
  dryRun: boolean;
  log: Logger;
}

const ID_TOKEN = /^bearer +([\w-]+\.[\w-]+\.[\w-]+)$/i;

function localCaller(user: { name: string; email: string }): Caller {
  const person = { ...user, subject: 'local', operates: [{ apps: ['*'], clusters: ['*'] }] };
  return { viewer: { ...READER, mayReadLogs: () => true }, person };
}

function askToSignIn({ request, url }: Visit, { url: home }: SignInSettings): Refusal {
  if (url.pathname === '/' && !request.headers.authorization) {
    const query = url.search && `?${new URLSearchParams({ to: url.search.slice(1) })}`;
    return { status: 302, message: 'sign in first', headers: { location: `${home}auth/sign-in${query}` } };
  }
  // A Basic challenge would make the browser ask for a password whenever a session ends.
  const headers = { 'www-authenticate': 'Bearer realm="trueup"' };
  return { status: 401, message: 'sign in, or send a valid token as a bearer token', headers };
}

export function createSignIn({ session, dryRun, log }: SignInOptions): { gate: Gate; routes: Route[] } {
  const daemon = (): DaemonSettings => session().settings.daemon;
  const connect = async (): ReturnType<Session['connection']> =>
    session().connection(daemon().signIn?.cluster ?? session().clusterNames()[0] ?? '');
  const signOuts = new SignOutList({ connect, dryRun, log });
  let current: Sessions | undefined;

  async function sessionsFor(settings: SignInSettings): Promise<Sessions> {
    const { Sessions } = await import('./sessions.js');
    if (current?.settings !== settings) current = new Sessions(settings, signOuts, log);
    return current;
  }

  async function signedIn(request: IncomingMessage, settings: SignInSettings): Promise<Caller | undefined> {
    const sessions = await sessionsFor(settings);
    const idToken = ID_TOKEN.exec(request.headers.authorization ?? '')?.[1];
    return idToken ? sessions.fromIdToken(idToken) : sessions.fromCookie(request);
  }

  async function admit(visit: Visit, { signIn, localUser, apiTokenFile }: DaemonSettings): Promise<Caller | Refusal> {
    const { request, access } = visit;
    if (!signIn) {
      const admitted = await admitByToken(visit, apiTokenFile);
      // A proxy on the same machine brings other people to loopback.
      const isLocal = localUser && access === 'guarded' && 'viewer' in admitted && !isForwarded(request.headers);
      return isLocal ? localCaller(localUser) : admitted;
    }
    if (access === 'metrics' && isScraper(request, signIn)) return { viewer: READER };
    if (apiTokenFile && (await hasToken(request.headers, apiTokenFile))) return { viewer: READER };
    const caller = await signedIn(request, signIn);
    if (!caller) return askToSignIn(visit, signIn);
    if (access === 'guarded' || caller.viewer.seesAll) return caller;
    return { status: 403, message: 'the metrics name every app, so they need a right to see all of them' };
  }

  const gate: Gate = async (visit) => {
    const settings = daemon();
    const isFromPage = visit.access !== 'open' || visit.url.pathname.startsWith('/auth/');
    const refusal = isFromPage && crossSiteRefusal(visit.request, settings.signIn?.url);
    if (refusal) return refusal;
    if (visit.access === 'open') return { viewer: NOBODY };
    const admitted = await admit(visit, settings);
    if (!('viewer' in admitted)) return admitted;
    const lasts = async (): Promise<boolean> =>
      (['signIn', 'localUser', 'apiTokenFile'] as const).every((key) =>
        isDeepStrictEqual(daemon()[key], settings[key]),
      ) &&
      ((await admitted.lasts?.()) ?? true);
    return { ...admitted, lasts };
  };

  const route = (
    method: Route['method'],
    name: string,
    step: (sessions: Sessions, exchange: Exchange) => unknown,
  ): Route => ({
    method,
    path: `/auth/${name}`,
    access: 'open',
    async handle(exchange) {
      const { signIn } = daemon();
      if (signIn) await step(await sessionsFor(signIn), exchange);
      else sendText(exchange.response, 404, 'there is no sign-in without daemon.sign_in');
    },
  });
  const routes = [
    route('GET', 'sign-in', (sessions, exchange) => sessions.begin(exchange)),
    route('GET', 'callback', (sessions, exchange) => sessions.finish(exchange)),
    route('POST', 'sign-out', (sessions, exchange) => sessions.end(exchange)),
    route('GET', 'signed-out', (sessions, exchange) => sessions.showEnded(exchange)),
    route('GET', 'style.css', (_, { response }) => response.writeHead(200, { 'content-type': 'text/css' }).end(STYLE)),
  ];
  return { gate, routes };
}
