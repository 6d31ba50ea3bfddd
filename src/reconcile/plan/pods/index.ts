// The server admits a workload without looking at its Pods. Those are judged later, when a controller asks for them.
import type { Previewer } from '../../../cluster/types.js';
import { equal, objectAt } from '../../../model/json.js';
import { groupBy, remember } from '../../../model/memo.js';
import { type Problem, TrueupError } from '../../../model/problem.js';
import { describe, type Resource } from '../../../model/resource.js';
import { inParallel } from '../../parallel.js';
import { failed, failedBy, failureOf, noted, problemWith } from '../change.js';
import { createCureFinder } from '../checks/deferred-validation.js';
import { newRuleFinder } from '../checks/stale-dry-runs.js';
import { isNewNamespace } from '../pending.js';
import type { ObjectInput, PlanDependencies, PlannedChange } from '../types.js';
import { countPods, type Shortfall } from './quota.js';
import { podOf, presentPods, surgeOf, templateOf, wantedPods } from './template.js';
import { podsRefused, tryPod } from './trial.js';

const NO_RIGHT: Problem = {
  code: 'pods-not-judged',
  message: 'The credentials may not create Pods, so it is not known whether those of new templates would be admitted',
};

/** The fields that name what a plan may be about to make. The server stops at the first that it cannot find. */
const REFERENCES = ['serviceAccountName', 'serviceAccount', 'priorityClassName', 'runtimeClassName'];

interface Findings {
  /** Why the Pods would not run. */
  refusal?: string;
  /** Worth a warning, and never an error. */
  caution?: string;
  note?: string;
  noRight?: true;
}

interface Context {
  previewer: Previewer;
  changes: PlannedChange[];
  pending: PlannedChange[];
  /** The change that sets new rules for a workload's Pods, if one does. */
  newRuleFor: ReturnType<typeof newRuleFinder>;
}

function hasNewTemplate({ after, live, change }: PlannedChange): boolean {
  if (!templateOf(after)) return false;
  return change.action === 'hook' ? after !== live : !equal(templateOf(after), templateOf(live));
}

/** Whether a new Pod has to be admitted while all the old ones still count. */
function addsToOldPods({ after, live, change }: PlannedChange): boolean {
  if (!after || wantedPods(after, live) === 0) return false;
  if (presentPods(live) === 0) return true;
  return change.action !== 'replace' && surgeOf(after, wantedPods(after, live))?.below === 0;
}

function withoutReferences(pod: Resource): Resource {
  return {
    ...pod,
    spec: { ...objectAt(pod, 'spec'), ...Object.fromEntries(REFERENCES.map((key) => [key, undefined])) },
  };
}

/** What one trial of a Pod means for its workload. `counted` are the quotas that `countPods` speaks for. */
async function judgePod(planned: PlannedChange, pod: Resource, counted: string[], context: Context): Promise<Findings> {
  const { previewer, changes, pending } = context;
  const trial = await tryPod(previewer, pod);
  const elsewhere = pod.metadata.namespace !== planned.target.namespace;
  const unjudged = (why: string): Findings => ({ note: `Its Pods were not judged ${why}.` });
  const inNewNamespace = unjudged('by the rules of its new namespace');
  if (trial.verdict === 'no-right') return elsewhere ? inNewNamespace : { noRight: true };
  if (trial.verdict === 'unknown')
    return elsewhere
      ? inNewNamespace
      : { note: `Its Pods could not be judged: ${problemWith(planned, trial.error).message}` };
  const setter = context.newRuleFor(planned, 'Pod');
  const passed = elsewhere ? inNewNamespace : setter ? unjudged(`by the new rules of ${describe(setter.change)}`) : {};
  if (trial.verdict !== 'refused') return passed;

  const failure = failureOf(trial.error);
  if (elsewhere && !failedBy(failure, 'missing-class')) return passed;
  // Quotas are asked last, so all else has passed.
  const quota = failure.causes.find((cause) => cause.type === 'quota-exceeded');
  if (quota && 'quota' in quota && (counted.includes(quota.quota ?? '') || !addsToOldPods(planned))) return passed;
  const cure = (await createCureFinder(previewer, [failure], pending))(planned, failure, changes);
  const refusal = podsRefused(trial.error);
  if (!cure) return { refusal };
  const waits = unjudged(`in full, since ${describe(cure.change)} is not in place yet`);
  if (failedBy(failure, 'webhook-denied', 'policy-denied'))
    return { ...waits, caution: `unless ${describe(cure.change)} cures it, ${refusal}` };
  const bare = withoutReferences(pod);
  const canGoOn = failedBy(failure, 'missing-service-account', 'missing-class') && !equal(bare, pod);
  return canGoOn ? judgePod(planned, bare, counted, context) : waits;
}

function merged(trial: Findings, shortfall: Shortfall | undefined): Findings {
  if (!shortfall) return trial;
  return { [shortfall.slows ? 'caution' : 'refusal']: shortfall.message, ...trial };
}

/** Dry-runs one Pod of each new or changed template, and counts replicas against quotas. A plan with no such change asks nothing. */
export async function checkPods(
  changes: PlannedChange[],
  pending: PlannedChange[],
  input: ObjectInput,
  { previewer, allocations }: PlanDependencies,
): Promise<{ changes: PlannedChange[]; warnings: Problem[] }> {
  const workloads = changes.filter(
    (planned) =>
      !planned.change.error &&
      (planned.change.action === 'delete' ? templateOf(planned.live) : templateOf(planned.after)),
  );
  const grows = (planned: PlannedChange): boolean =>
    hasNewTemplate(planned) ||
    (!!planned.after &&
      !!planned.live &&
      wantedPods(planned.after, planned.live) > wantedPods(planned.live, planned.live));
  if (!workloads.some(grows)) return { changes, warnings: [] };

  const context = { previewer, changes, pending, newRuleFor: newRuleFinder(changes, pending) };
  const rules = [...pending, ...changes].filter(({ target }) => /^(ResourceQuota|LimitRange)$/.test(target.type.kind));
  const counts = new Map<string, Awaited<ReturnType<typeof countPods>>>();
  for (const [namespace, group] of groupBy(workloads, ({ target }) => target.namespace))
    counts.set(namespace, await countPods(namespace, group, rules, allocations));

  const findings = new Map<PlannedChange, Findings>();
  await inParallel(workloads.filter(grows), async (planned) => {
    const { namespace } = planned.target;
    const { counted = [], shortfalls } = counts.get(namespace) ?? {};
    const where = isNewNamespace(input.pending, namespace) ? previewer.defaultNamespace : namespace;
    const pod = planned.after && hasNewTemplate(planned) && podOf(planned.after, where);
    const trial = pod ? await judgePod(planned, pod, counted, context) : {};
    findings.set(planned, merged(trial, shortfalls?.get(planned)));
  });

  const warnings = new Map<string, Problem>();
  const judged = changes.map((planned) => {
    const { refusal, caution, note, noRight } = findings.get(planned) ?? {};
    const { name, policy } = input.app;
    // One app of the pass says it for all.
    if (noRight && remember(allocations.told, NO_RIGHT.code, () => name) === name) warnings.set('', NO_RIGHT);
    // A repair of drift brings nothing new, and leaving the drift would be worse.
    if (refusal && policy.refusedPods === 'error' && planned.change.cause !== 'drift')
      return failed(planned, new TrueupError('pods-refused', refusal));
    const words = refusal ?? caution;
    if (words) warnings.set(planned.key, problemWith(planned, new TrueupError('pods-refused', words)));
    return note ? noted(planned, note) : planned;
  });
  return { changes: judged, warnings: [...warnings.values()] };
}
