import { randomBytes } from 'node:crypto';
import { digest } from '../manifest/json.js';
import { appKey } from '../model/app.js';
import type { Action, Outcome } from '../model/outcome.js';
import { withValue } from '../model/paths.js';
import { movedPins, PENDING, type Pin } from '../model/pin.js';
import { type Problem, UsageError } from '../model/problem.js';
import { describe, keyOf } from '../model/resource.js';
import { comparable, type Plan, type PlannedChange, startingObject, touchesSecrets } from '../reconcile/index.js';
import type { Catalog } from './catalog.js';
import { outcomeOf } from './outcome.js';
import { runPass } from './pass.js';
import type { Session } from './session.js';
import type { PassOptions } from './types.js';

// Format 2 added each app's pins. A plan of format 1 opens as one whose pins are not known.
const VERSION = 2;

/** The flags that shape a plan. They are saved with it, and apply again. */
export type Shaping = Pick<
  PassOptions,
  'apps' | 'clusters' | 'deep' | 'takeOver' | 'allowEmpty' | 'allowMassDelete'
> & { ref?: string };

interface SavedChange {
  action: Action;
  key: string;
  object: string;
  /** Keyed digests of the live object and of what git asks for. */
  from?: string;
  to?: string;
}

interface SavedApp {
  name: string;
  cluster: string;
  server: string;
  revision: string;
  pins?: Pin[];
  changes: SavedChange[];
}

/** What was reviewed. It holds no body. */
export interface SavedPlan {
  version: number;
  instance: string;
  salt: string;
  options: Shaping;
  apps: SavedApp[];
}

function savedChange(planned: PlannedChange, salt: Buffer, keyed: boolean): SavedChange {
  const { change, key, item } = planned;
  const live = startingObject(planned);
  const secret = touchesSecrets(planned);
  // The salt is in the file, so a secret's content must stay out of what is digested.
  const from =
    live && (secret ? `${live.metadata.resourceVersion}` : withValue(comparable(live), ['status'], undefined));
  return {
    action: change.action,
    key,
    object: describe(change),
    from: live && digest([live.metadata.uid ?? '', from ?? null], salt),
    to: item && (keyed || !secret) ? digest(item.stableDigest, salt) : undefined,
  };
}

function savedApp(plan: Plan, salt: string): SavedApp {
  const { name, cluster, revision, pins } = plan.app;
  const changes = plan.changes.map((planned) => savedChange(planned, Buffer.from(salt, 'hex'), plan.keyed));
  const restarts = plan.restarts.map(({ change, restart }) => ({
    action: change.action,
    key: keyOf(restart),
    object: describe(change),
  }));
  return { name, cluster, server: plan.server, revision, pins, changes: [...changes, ...restarts] };
}

/** Options for a dry pass, after which `saved` gives its plan in the form to save. */
export function recordPlans(
  session: Session,
  options: PassOptions,
  shaping: Shaping,
): { options: PassOptions; saved(): SavedPlan } {
  const salt = randomBytes(16).toString('hex');
  const apps = new Map<string, SavedApp>();
  const review: PassOptions['review'] = (plan) => {
    if (plan.changes.length + plan.restarts.length > 0) apps.set(appKey(plan.app), savedApp(plan, salt));
    return options.review?.(plan) ?? [];
  };
  const { instance } = session.settings;
  return {
    options: { ...options, review },
    saved: () => ({ version: VERSION, instance, salt, options: shaping, apps: [...apps.values()] }),
  };
}

export function parseSavedPlan(text: string, file: string): SavedPlan {
  let plan: Partial<SavedPlan> | null = null;
  try {
    plan = JSON.parse(text);
  } catch {
    // Reported below.
  }
  if (typeof plan?.version === 'number' && plan.version > VERSION) {
    throw new UsageError(
      'plan-too-new',
      `The plan has format version ${plan.version}, and this trueup reads up to ${VERSION}. Upgrade trueup.`,
      file,
    );
  }
  const whole =
    typeof plan?.salt === 'string' &&
    plan.options &&
    Array.isArray(plan.apps) &&
    plan.apps.every((app) => Array.isArray(app?.changes) && Array.isArray(app.pins ?? []));
  if (!(plan?.version === 1 || plan?.version === VERSION) || !whole)
    throw new UsageError('bad-plan', 'This is no plan that --save-plan wrote', file);
  return plan as SavedPlan;
}

function differences(was: SavedApp | undefined, now: SavedApp): string[] {
  if (was && was.server !== now.server) return [`it was planned for ${was.server}, and this is ${now.server}`];
  if (was && was.revision !== now.revision) {
    return [
      `git moved from ${was.revision.slice(0, 12)} to ${now.revision.slice(0, 12)} (--ref ${was.revision.slice(0, 12)} applies the reviewed commit)`,
    ];
  }
  const index = (app: SavedApp | undefined): Map<string, SavedChange> =>
    new Map(app?.changes.map((change) => [`${change.action} ${change.key}`, change]));
  const [before, after] = [index(was), index(now)];
  const moved = [...after].flatMap(([key, change]) => {
    const old = before.get(key);
    if (!old) return `${change.action} ${change.object} was not in the plan`;
    if (old.from !== change.from) return `${change.object} changed on the cluster`;
    return old.to && old.to !== change.to ? `${change.object} renders differently` : [];
  });
  const dropped = [...before].flatMap(([key, { action, object }]) =>
    after.has(key) ? [] : `${action} ${object} is no longer needed`,
  );
  const changed = [...moved, ...dropped];
  // Another renderer that gives the same changes is harmless. A secret may have no digest in the plan to compare.
  const inputs = movedPins(was?.pins ?? [], now.pins ?? []).filter(
    ({ kind, from }) => from !== PENDING && (kind !== 'renderer' || changed.length > 0),
  );
  const movedInputs = inputs.map(({ name, from, version, fromDigest, digest: to }) =>
    from === version
      ? `${name} ${version} moved from ${fromDigest} to ${to}`
      : `${name} moved from ${from} to ${version}`,
  );
  return [...movedInputs, ...changed];
}

function refusal(what: string): Problem {
  return { code: 'plan-moved', message: `The saved plan no longer holds: ${what}` };
}

/** Plans again, and applies only if every app's plan is the saved one. */
export async function applySavedPlan(
  session: Session,
  catalog: Catalog,
  options: PassOptions,
  saved: SavedPlan,
): Promise<Outcome> {
  if (saved.instance !== session.settings.instance)
    return outcomeOf(options.dryRun, [], [refusal(`it is for the instance "${saved.instance}"`)]);
  const expected = new Map(saved.apps.map((app) => [appKey(app), app]));
  const unseen = new Map(expected);
  const review = async (plan: Plan): Promise<Problem[]> => {
    unseen.delete(appKey(plan.app));
    const moved = differences(expected.get(appKey(plan.app)), savedApp(plan, saved.salt));
    return [...moved.map(refusal), ...((await options.review?.(plan)) ?? [])];
  };
  // All apps are compared before the first is touched.
  const preview = await runPass(session, catalog, { ...options, dryRun: true, review });
  const failed = new Set(preview.apps.filter(({ ok }) => !ok).map(appKey));
  const missing = [...unseen]
    .filter(([key]) => !failed.has(key))
    .map(([, app]) => refusal(`the changes to ${app.name} on ${app.cluster} are no longer planned`));
  if (preview.ok && missing.length === 0)
    return options.dryRun ? preview : runPass(session, catalog, { ...options, review });
  const apps = options.dryRun
    ? preview.apps
    : preview.apps.map((app) => ({ ...app, changes: app.changes.map((change) => ({ ...change, applied: false })) }));
  return outcomeOf(options.dryRun, apps, [...preview.errors, ...missing]);
}
