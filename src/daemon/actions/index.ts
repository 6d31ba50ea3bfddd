import { ACTION_NAMES, type ActionName } from '../../config/daemon-sign-in.js';
import type { Settings } from '../../config/settings.js';
import type { Logger } from '../../log/logger.js';
import { redactedFor } from '../../log/secrets.js';
import { appKey } from '../../model/app.js';
import { problemOf, TrueupError } from '../../model/problem.js';
import { jsonReport } from '../../report/json.js';
import { newSessionMemory, openSession } from '../../sync/session.js';
import type { SessionMemory } from '../../sync/types.js';
import { type Exchange, type Route, sendJson } from '../http/route.js';
import type { AppStore } from '../store.js';
import { readBody } from './body.js';
import { openApiDocument } from './openapi.js';
import type { Call } from './perform.js';
import { checkCalendar, checkRights, checkTurnedOn, failureFor, httpStatusOf, reportFor } from './refusals.js';
import type { RequestOf } from './requests.js';
import type { ActionFailure, ActionReport, SessionInfo } from './wire.js';

interface ActionOptions extends Pick<SessionMemory, 'oidcRenewals'> {
  settings(): Settings;
  store: AppStore;
  /** Empty: all. */
  clusters: string[];
  dryRun: boolean;
  log: Logger;
}

type Answer = [status: number, document: ActionReport | ActionFailure];

/** Each costs what a command does. One person cannot use them all up. */
const MOST_AT_ONCE = { inAll: 16, byOnePerson: 4 };
const STATUS_OF_RESULT = { planned: 200, 'nothing-to-do': 200, done: 200, refused: 422, incomplete: 502 };
const DRY_RUN = 'This daemon runs with --dry-run, so it shows the plan and does nothing.';

function sessionInfo({ person }: Exchange, { daemon }: Settings): SessionInfo {
  return {
    user: person && { name: person.name, email: person.email },
    expiresAt: person?.expiresAt ? new Date(person.expiresAt).toISOString() : undefined,
    actions: daemon.actions,
    operates: person?.operates ?? [],
  };
}

/**
 * An action runs as a command would: in a session of its own, under the app's lock and not the Lease.
 * So a standby or any shard can do it, and it trusts none of the daemon's caches.
 */
export function createActions(options: ActionOptions): { routes: Route[]; stop(): Promise<unknown> } {
  const { store, dryRun, oidcRenewals, log } = options;
  const running = new Set<{ subject: string; key?: string; aborter: AbortController; ended: Promise<unknown> }>();
  let stopping = false;

  async function runAlone(
    name: ActionName,
    call: Omit<Call, 'session'>,
    body: RequestOf<ActionName>,
  ): Promise<ActionReport> {
    const { perform } = await import('./perform.js');
    const memory = { ...newSessionMemory(), oidcRenewals };
    const session = openSession({ settings: options.settings(), memory, log, command: name });
    const report = await perform(name, { ...call, session }, body).finally(() => session.close());
    return dryRun && report.plan ? { ...report, plan: undefined, notes: [...report.notes, DRY_RUN] } : report;
  }

  /** A real run has a `key`, and goes on when its caller hangs up. */
  function inTurn<T>(
    subject: string,
    key: string | undefined,
    { response }: Exchange,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const others = [...running];
    if (stopping) throw new TrueupError('stopping', 'the daemon is stopping');
    if (key && others.some((other) => other.key === key))
      throw new TrueupError('under-way', 'this action is under way already');
    const own = others.filter((other) => other.subject === subject);
    if (others.length >= MOST_AT_ONCE.inAll || own.length >= MOST_AT_ONCE.byOnePerson)
      throw new TrueupError('busy', 'too many actions are under way: try again in a moment');
    const aborter = new AbortController();
    if (!key) response.once('close', () => aborter.abort());
    const entry = { subject, key, aborter, ended: work(aborter.signal) };
    running.add(entry);
    return entry.ended.finally(() => running.delete(entry));
  }

  async function answer(name: ActionName, isReal: boolean, exchange: Exchange): Promise<Answer> {
    const { viewer } = exchange;
    const { daemon } = options.settings();
    const person = checkTurnedOn(name, daemon, exchange.person);
    const { body, plan } = await readBody(exchange.request, name, isReal);
    const app = { name: body.app, cluster: body.cluster };
    const reads = 'from' in body ? [{ name: body.from.app, cluster: body.from.cluster }] : [];
    checkRights(app, reads, viewer, person, options.clusters);
    checkCalendar(name, app, daemon);
    if (isReal && dryRun) throw new TrueupError('dry-run', DRY_RUN);

    const { subject, email } = person;
    const said = { action: name, app: app.name, cluster: app.cluster, user: person.name, subject, plan };
    const result = await inTurn(
      subject,
      plan && `${name} ${appKey(app)}`,
      exchange,
      async (signal): Promise<Answer> => {
        const call = { actor: { name: person.name, email }, app, signal };
        const run = async (token?: string): Promise<ActionReport> =>
          reportFor(viewer, await runAlone(name, { ...call, plan: token }, body), store);
        try {
          const report = await run(plan);
          if (isReal) log.info({ ...said, result: report.result }, 'action ended');
          return [isReal ? STATUS_OF_RESULT[report.result] : 200, report];
        } catch (cause) {
          const { code, message } = problemOf(cause);
          if (isReal || code === 'internal') log.warn({ ...said, code, error: message }, 'action not done');
          const error = failureFor(viewer, cause);
          const current = code === 'plan-moved' ? await run().catch(() => undefined) : undefined;
          return [httpStatusOf(error), { error, current }];
        }
      },
    );
    return [app, ...reads].reduce((hidden, each) => redactedFor(each.name, hidden), result);
  }

  const actionRoute = (name: ActionName, isReal: boolean): Route => ({
    method: 'POST',
    path: `/api/v1/actions/${name}${isReal ? '' : '/plan'}`,
    access: 'guarded',
    async handle(exchange) {
      const [status, document] = await answer(name, isReal, exchange).catch((cause: unknown): Answer => {
        if (!(cause instanceof TrueupError)) throw cause;
        return [httpStatusOf(cause), { error: problemOf(cause) }];
      });
      exchange.request.resume();
      exchange.response.writeHead(status, { 'content-type': 'application/json' }).end(`${jsonReport(document)}\n`);
    },
  });
  const document = (path: string, read: (exchange: Exchange) => object): Route => ({
    method: 'GET',
    path,
    access: 'guarded',
    handle: (exchange) => sendJson(exchange.response, 200, read(exchange)),
  });

  return {
    routes: [
      document('/api/v1/session', (exchange) => sessionInfo(exchange, options.settings())),
      document('/api/v1/openapi.json', openApiDocument),
      ...ACTION_NAMES.flatMap((name) => [actionRoute(name, false), actionRoute(name, true)]),
    ],
    /** Waits end, and what is being written is finished and recorded. */
    stop() {
      stopping = true;
      for (const { aborter } of running) aborter.abort();
      return Promise.allSettled([...running].map(({ ended }) => ended));
    },
  };
}
