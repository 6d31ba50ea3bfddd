import type { ApiType } from '../cluster/types.js';
import type { AppSource } from '../model/app.js';
import { at, type Json, type Path } from '../model/json.js';
import type { Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { describe, type Resource } from '../model/resource.js';
import { outcomeOf } from '../sync/outcome.js';
import { type AppObject, steady } from './objects.js';
import { changeTo, passOver } from './pass.js';
import type { Context } from './past.js';
import { templatesIn } from './pod-template.js';
import type { Aim } from './proposal.js';
import { unmet } from './unmet.js';

function notLive(source: AppSource, what: string): Problem {
  return { code: 'not-live', message: `read back from ${source.cluster}, ${what}` };
}

export async function readLive(
  { session }: Context,
  source: AppSource,
  { resource, namespace, name }: AppObject,
): Promise<Resource | undefined> {
  const client = await session.clientFor(source);
  const find = async (fresh: boolean): Promise<ApiType | undefined> =>
    (await client.discover({ fresh })).find(resource.apiVersion, resource.kind);
  const type = (await find(false)) ?? (await find(true));
  const link = await session.connection(source.cluster);
  return type && client.get({ type, namespace: namespace || link.namespaceOf(source), name });
}

/** Reads the object afresh. `fault` says what is wrong with it, if anything. */
export async function checkLive(
  context: Context,
  source: AppSource,
  object: AppObject,
  fault: (live: Resource) => string | undefined,
): Promise<Problem[]> {
  const live = await readLive(context, source, object);
  if (!live) return [notLive(source, `${describe(object)} does not exist`)];
  const why = fault(live);
  return why
    ? [notLive(source, `${describe(object)} ${why}: an ignore rule, a webhook or a controller may be in the way`)]
    : [];
}

export function templateFaults(live: Resource, wanted: AppObject, before?: Resource): Path[] {
  return templatesIn(wanted.resource).flatMap((path) =>
    unmet(at(live, ...path), at(steady(wanted), ...path) as Json, at(before, ...path), path),
  );
}

export function checkTemplate(
  context: Context,
  source: AppSource,
  wanted: AppObject,
  before: Resource,
): Promise<Problem[]> {
  return checkLive(context, source, wanted, (live) => {
    const faults = templateFaults(live, wanted, before).map((path) => path.join('.'));
    return faults.length > 0 ? `differs at ${faults.slice(0, 3).join(', ')}` : undefined;
  });
}

/** Asks the server about every object of the app, trusting no fingerprint. */
export async function checkApp(context: Context, source: AppSource): Promise<Problem[]> {
  const options = { dryRun: true, deep: true, apps: [source.name], clusters: [source.cluster], signal: context.signal };
  const { apps, errors } = await passOver(context, options);
  const left = apps
    .flatMap(({ changes }) => changes)
    .map((change) => notLive(source, `${describe(change)} still differs from git`));
  return [...errors, ...apps.flatMap((app) => app.errors), ...left];
}

/** A plan that leaves the object as it is, as under an ignore rule, fails now if the reading back would fail later. */
export async function foresee(context: Context, aims: Aim[], plan: Outcome): Promise<Outcome> {
  const problems: Problem[] = [];
  for (const { source, holder, readBack } of plan.ok ? aims : []) {
    if (holder && !changeTo(plan, source, holder)) problems.push(...(await readBack(context)));
  }
  return outcomeOf(true, plan.apps, [...plan.errors, ...problems]);
}
