import type { ApiError } from '../../cluster/types.js';
import {
  type AppSource,
  appKey,
  assembleApp,
  type Capabilities,
  type Desired,
  type Rendering,
} from '../../model/app.js';
import { remember } from '../../model/memo.js';
import type { AppOutcome, Change, Progress } from '../../model/outcome.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { type Identity, keyOf, splitApiVersion } from '../../model/resource.js';
import type { Plan } from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import { runPass } from '../pass.js';
import type { Session } from '../session.js';
import { isSameProblem, isSetback } from './faults.js';
import { handsOff } from './fit.js';
import type { RehearsalServer } from './server.js';
import type { Located, Reason, Side } from './types.js';

const MOST_ROUNDS = 12;

/** For how long a refused change is retried. The server's lag is waited out elsewhere, so it can be short. */
const TIMEOUT_MS = 2000;

/** A change that a sync made or tried. */
export interface Attempt {
  change: Change;
  /** Absent for a delete. */
  object?: Located;
  refusal?: ApiError;
}

/** What became of one app, over all the rounds. */
export interface AppRun {
  attempts: Map<string, Attempt>;
  /** The objects that were kept from the sandbox, by key. */
  omitted: Map<string, { object: Located; reason: Reason }>;
  /** Those that belong to no change. */
  errors: Problem[];
  warnings: Problem[];
}

interface SideOptions {
  side: Side;
  session: Session;
  server: RehearsalServer;
  catalog: Catalog;
  /** The apps that the sandbox knows. A rendering with stand-ins for its secrets is all that is asked of them. */
  apps: AppSource[];
  locate(desired: Desired, appNamespace: string | undefined): Located;
  /** The object as it goes to the sandbox, or why it cannot. `among` is its app's rendering. */
  admit(object: Located, among: Located[]): Desired | Reason;
  signal?: AbortSignal;
  onApp?(progress: Progress): void;
}

export function identityIn({ apiVersion, kind, namespace = '', name }: Change): Identity {
  return { group: splitApiVersion(apiVersion).group, kind, namespace, name };
}

/** Syncs the apps of one commit to the sandbox, with the very passes of `trueup sync`. */
export class SideSync {
  private readonly runs = new Map<string, AppRun>();
  /** The keys of the objects that were refused. Later rounds leave them alone, and so get to the rest. */
  private readonly setAside = new Set<string>();
  private readonly objects = new Map<Desired, Located>();
  private readonly catalog: Catalog;
  private passes = 0;

  constructor(private readonly options: SideOptions) {
    const apps = new Map(options.apps.map((app) => [appKey(app), this.inSandbox(app)]));
    const all = [...apps.values()];
    const served = (): Promise<Capabilities> => options.server.capabilities();
    this.catalog = {
      ...options.catalog,
      resolve: (app, how) => options.catalog.resolve(app, { ...how, served }),
      load: (app, how) => options.catalog.load(app, { ...how, served }),
      apps: all,
      errors: [],
      retire: undefined,
      find: (app) => apps.get(appKey(app)),
      on: (cluster) => all.filter((app) => app.cluster === cluster),
      pick: () => all,
      render: async (app, inputs) => assembleApp(app, inputs, await inputs.render()),
      checkRepository: async (_, inventory) => inventory,
      isOvertaken: async () => false,
    };
  }

  runOf(name: string): AppRun {
    return remember(this.runs, name, () => ({ attempts: new Map(), omitted: new Map(), errors: [], warnings: [] }));
  }

  /** Goes on until each app is synced but for the objects that are refused, so that one fault hides no other. */
  async sync(names: string[]): Promise<void> {
    for (let due = names, round = 1; due.length > 0 && round <= MOST_ROUNDS; round++) {
      const outcomes = await this.pass(new Set(due));
      const movers = outcomes.filter(({ changes }) => changes.some((each) => each.applied && each.action !== 'hook'));
      // What another app made meanwhile may be all that an app lacked, and the daemon too would try again.
      const mayPassNow = ({ name }: AppOutcome): boolean => movers.some((other) => other.name !== name);
      due = outcomes.filter((app) => !app.ok && (mayPassNow(app) || this.setAsideRefused(app))).map(({ name }) => name);
    }
  }

  private setAsideRefused({ name }: AppOutcome): boolean {
    const { size } = this.setAside;
    for (const { change, object } of this.runOf(name).attempts.values())
      if (change.error && object) this.setAside.add(object.key);
    return this.setAside.size > size;
  }

  private async pass(names: Set<string>): Promise<AppOutcome[]> {
    const { session, server, signal, onApp } = this.options;
    this.passes++;
    await server.refresh();
    const objects = new Map<string, Located | undefined>();
    const { apps } = await runPass(session, this.catalog, {
      dryRun: false,
      select: ({ name }) => names.has(name),
      orphans: false,
      terse: this.options.side === 'base',
      signal,
      onProgress: onApp,
      review: ({ app, items }: Plan) => {
        for (const { key, desired } of items) objects.set(`${app.name} ${key}`, this.objects.get(desired));
        return [];
      },
    });
    this.objects.clear();
    if (signal?.aborted) throw new TrueupError('interrupted', 'stopped before the rehearsal was over');
    for (const app of apps) {
      const setback = app.errors.find(isSetback);
      if (setback) throw new TrueupError(setback.code, `${app.name}: ${setback.message}`, setback.source);
      this.record(app, (key) => objects.get(`${app.name} ${key}`));
    }
    return apps;
  }

  private record(
    { name, changes, errors, warnings }: AppOutcome,
    objectOf: (key: string) => Located | undefined,
  ): void {
    const run = this.runOf(name);
    for (const [slot, { change, object }] of run.attempts)
      if (!change.applied && !(object && this.setAside.has(object.key))) run.attempts.delete(slot);
    for (const change of changes) {
      const id = identityIn(change);
      const slot = `${keyOf(id)} ${change.action === 'restart'}`;
      const earlier = run.attempts.get(slot)?.change;
      if (earlier && (earlier.error || !change.error)) continue;
      const refusal = change.error && this.options.server.refusalOf(id);
      run.attempts.set(slot, { change, object: objectOf(keyOf(id)), refusal });
    }
    const attached = changes.flatMap(({ error }) => error ?? []);
    run.errors = errors.filter((error) => !attached.some((other) => isSameProblem(error, other)));
    // The delay that an earlier round's errors caused is over.
    const lasting = run.warnings.filter(({ code }) => code !== 'prune-delayed');
    run.warnings = [...lasting, ...warnings.filter((each) => !lasting.some((old) => isSameProblem(each, old)))];
  }

  /** The app as an administrator would sync it, once it is resumed, to a server on which nothing becomes healthy. */
  private inSandbox(app: AppSource): AppSource {
    const { side } = this.options;
    const { serviceAccount, admin, soakMs, suspendedBy, ...policy } = app.policy;
    const forgiving = side === 'base' && { onError: 'continue' as const, allowEmpty: true };
    return {
      ...app,
      policy: { ...policy, ...forgiving, wait: false, timeoutMs: TIMEOUT_MS },
      after: app.after.map((dependency) => ({ ...dependency, needs: 'order' })),
      leftToOthers: undefined,
      resolve: async (request) => {
        // Only a chart asks the sandbox. What controllers would have made is not there for anything else to read.
        const inputs = await app.resolve({ ...request, live: undefined, sealed: true });
        const { revision, pins, render } = inputs;
        // What goes to the sandbox differs from pass to pass.
        const inputKey = `${side} ${this.passes}`;
        return { revision, pins, inputKey, render: async () => ({ ...this.admitted(app, await render()), inputKey }) };
      },
    };
  }

  private admitted(app: AppSource, rendering: Rendering): Rendering {
    const { locate, admit } = this.options;
    const { omitted } = this.runOf(app.name);
    const located = rendering.resources.map((desired) => locate(desired, app.namespace));
    const resources = located.flatMap((object) => {
      const admitted = admit(object, located);
      if (!('resource' in admitted)) {
        omitted.set(object.key, { object, reason: admitted });
        return [];
      }
      omitted.delete(object.key);
      const desired = this.setAside.has(object.key) ? handsOff(admitted) : admitted;
      this.objects.set(desired, object);
      return desired;
    });
    // The comparison of the two commits has reported the rendering's warnings.
    return { ...rendering, resources, warnings: [] };
  }
}
