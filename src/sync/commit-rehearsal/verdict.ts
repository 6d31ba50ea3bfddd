import { groupBy } from '../../model/memo.js';
import type { AppOutcome } from '../../model/outcome.js';
import { type Problem, placeOf } from '../../model/problem.js';
import type { Finding } from '../../model/rehearsal.js';
import { describe, identityFrom } from '../../model/resource.js';
import { count, series } from '../../report/words.js';
import type { ClusterStep, Rehearsed } from './cluster.js';
import { createWeigher, type Entry, gapsOf } from './entries.js';
import { doubtAbout, inheritedAmong, needsCluster } from './faults.js';
import type { Pinpoint } from './lines.js';
import { BINDING } from './policies.js';
import type { AppRun } from './side.js';
import { looksUp } from './surroundings.js';
import type { ClusterResult, Located, TouchedStep } from './types.js';

const MOST_NAMED = 3;

/** The comparison guesses at these warnings, and the planner now knows. */
const GUESSES = ['kept', 'moved', 'broken-base'];

/** One finding for each reason. */
function unjudgedAmong(entries: Entry[]): Finding[] {
  const all = entries.flatMap(({ change, object = change, reasons = [] }) =>
    object ? reasons.map((reason) => ({ object, reason })) : [],
  );
  return [...groupBy(all, ({ reason }) => reason.message).values()].flatMap((group) => {
    const named = group.slice(0, MOST_NAMED).map(({ object }) => describe(object));
    const subject = series(group.length > MOST_NAMED ? [...named, count(group.length - MOST_NAMED, 'other')] : named);
    return group.slice(0, 1).map(({ object, reason: { code, message } }) => ({
      code,
      message: `${subject}: ${message}`,
      source: object.source,
    }));
  });
}

async function warningsOf(
  app: TouchedStep,
  { attempts, warnings }: AppRun,
  entries: Entry[],
  pinpoint: Pinpoint,
): Promise<Problem[]> {
  const objectOf = ({ source, message }: Problem): Located | undefined =>
    [...attempts.values()].find(
      ({ change, object }) => object && placeOf(object.desired) === source && message.startsWith(describe(change)),
    )?.object;
  const planned = await Promise.all(
    warnings.map((warning) => (objectOf(warning) ? pinpoint(warning, app, objectOf(warning)) : warning)),
  );
  const all = [
    ...app.outcome.warnings.filter(({ code }) => !GUESSES.includes(code)),
    // What the plan put off has had its turn.
    ...planned.filter(({ code }) => code !== 'unjudged'),
    ...entries.flatMap(({ warning }) => warning ?? []),
  ];
  return [...new Map(all.map((warning) => [warning.message, warning])).values()];
}

/** An untouched policy that is not in force leaves the touched objects unjudged by it. */
function idlePolicies({ omitted }: AppRun): Entry[] {
  const idle = [...omitted.values()].filter(({ object }) => object.kind === BINDING);
  return idle.map(({ object: { key, desired }, reason }) => ({
    object: { ...identityFrom(key), source: placeOf(desired) },
    reasons: [reason],
  }));
}

/** Weighs one cluster's rehearsal. */
export async function verdictOf(step: ClusterStep, rehearsed: Rehearsed, pinpoint: Pinpoint): Promise<ClusterResult> {
  const { steps, surroundings, server } = step;
  const { base, head } = rehearsed;
  const gaps = gapsOf(
    step,
    steps.flatMap(({ name }) => [...head.runOf(name).attempts.values()]),
  );
  const entriesOf = await createWeigher(step, rehearsed, gaps, pinpoint);
  const result: ClusterResult = {
    apps: [],
    baseFaults: [],
    unjudged: [...rehearsed.notLoaded],
    kubernetesVersion: server.version,
  };
  const about = (app: string, findings: Finding[]): Finding[] => findings.map((finding) => ({ ...finding, app }));
  for (const app of steps) {
    const { name, outcome, touched } = app;
    const run = head.runOf(name);
    const entries = await entriesOf(app);
    const inherited = inheritedAmong(run.errors, base.runOf(name).errors);
    const own = run.errors.filter((error) => !inherited.includes(error));
    const changes = entries.flatMap(({ change }) => change ?? []);
    const refusals = new Map(changes.flatMap(({ error }) => (error ? [[error.message, error] as const] : [])));
    const errors = [
      ...outcome.errors,
      ...(await Promise.all(own.map((error) => pinpoint(error, app)))),
      ...refusals.values(),
    ];
    const written = changes.filter(({ action }) => action !== 'delete' && action !== 'restart').length;
    const judged: AppOutcome = {
      ...outcome,
      ok: errors.length === 0,
      state: errors.length > 0 ? 'failed' : changes.length > 0 ? 'out-of-sync' : 'synced',
      unchanged: Math.max(0, touched.head.resources.length - written),
      errors,
      warnings: await warningsOf(app, run, entries, pinpoint),
      changes,
    };
    result.apps.push(judged);
    const baseFaults = entries.flatMap(({ baseFault }) => baseFault ?? []);
    result.baseFaults.push(...about(name, [...inherited.filter((error) => !needsCluster(error)), ...baseFaults]));
    const { serviceAccount } = app.head?.policy ?? {};
    const lookup = looksUp(app);
    const unjudged = [
      ...inherited.filter(needsCluster),
      ...unjudgedAmong([...entries.filter(({ change }) => change), ...idlePolicies(base.runOf(name))]),
      ...(serviceAccount ? [{ code: 'rights', message: `the rights of its service account, ${serviceAccount}` }] : []),
      ...(lookup
        ? [{ code: 'cluster-input', message: 'its chart looks up objects, and finds only those of git and --rules' }]
        : []),
    ];
    result.unjudged.push(...about(name, unjudged));
  }
  for (const { app } of surroundings.neighbours) {
    const { attempts, errors } = base.runOf(app.name);
    const refused = [...attempts.values()].flatMap(({ change, object, refusal }) =>
      change.error && object && !doubtAbout({ change, refusal }, object, gaps) ? change.error : [],
    );
    result.baseFaults.push(...about(app.name, [...errors, ...refused]));
    result.unjudged.push(...about(app.name, unjudgedAmong(idlePolicies(base.runOf(app.name)))));
  }
  for (const { app, error } of surroundings.broken) {
    const message = `the CRDs and policies that it may hold, since it does not render: ${error.message}`;
    result.unjudged.push({ code: 'not-loaded', message, source: error.source, app: app.name });
  }
  return result;
}
