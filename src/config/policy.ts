import * as z from 'zod/mini';
import { DEFAULT_POLICY, DEFAULT_RETRIES, OWNER, OWNER_HINT, type Policy } from '../model/policy.js';
import { durationOf, parseDuration } from './duration.js';
import { defaulted, duration, integer, matching, optional, table, text } from './fields.js';
import { healthChecks, resolveHealthCheck } from './health-checks.js';

// A timer fires at once when asked to wait for more than 24 days.
const timeout = duration.check(z.refine((value) => (durationOf(value) ?? 0) <= parseDuration('1w'), 'is over a week'));

function someOf(item: z.ZodMiniString<string>): z.ZodMiniArray<z.ZodMiniString<string>> {
  return z.array(item).check(z.minLength(1, 'must not be empty'));
}

const ignoreRule = table({
  kind: optional(text, 'Kind or Kind.group. Default: every kind.'),
  name: optional(text, 'Object name; * is a wildcard.'),
  namespace: optional(text, 'Object namespace; * is a wildcard.'),
  pointers: optional(
    someOf(matching(/^(\/([^~/]|~[01])*)+$/, 'a JSON pointer such as "/spec/replicas"')),
    'JSON pointers to the fields; a step of * matches every key or position.',
  ),
  managers: optional(someOf(text), 'Field managers whose fields are left alone.'),
}).check(z.refine((rule) => Object.keys(rule).length > 0, 'would ignore everything: give it a kind, name or field'));

/** The keys of an app that say how it is reconciled. */
export const policyShape = {
  prune: defaulted(z.boolean(), DEFAULT_POLICY.prune, 'Delete objects that left git.'),
  wait: defaulted(z.boolean(), DEFAULT_POLICY.wait, 'Wait until the objects are healthy.'),
  timeout: defaulted(timeout, `${DEFAULT_POLICY.timeoutMs / 60_000}m`, 'How long to wait for health and hooks.'),
  on_error: defaulted(z.enum(['stop', 'continue']), DEFAULT_POLICY.onError, '"continue" applies what passed.'),
  retries: defaulted(
    integer(0, 1000),
    DEFAULT_RETRIES,
    'How often the daemon runs a failed hook again for one revision.',
  ),
  on_failure: defaulted(
    z.enum(['stop', 'rollback']),
    'stop',
    'With "rollback" the daemon pins the last healthy revision when a release fails.',
  ),
  approval: defaulted(z.boolean(), false, 'The daemon delivers only a plan that "trueup approve" has approved.'),
  soak: optional(duration, 'How long a stage must have been healthy before the next opens.'),
  refused_pods: defaulted(z.enum(['warn', 'error']), 'warn', 'What a plan makes of Pods that would be refused.'),
  max_deletes: optional(integer(0, 1_000_000), 'Refuse to prune more. Default: 20, or half of the app if more.'),
  allow_empty: optional(z.boolean(), 'Let the app render to nothing, and so be pruned whole.'),
  take_over: optional(z.array(matching(OWNER, OWNER_HINT)), 'Owners whose objects this app may take.'),
  ignore: optional(z.array(ignoreRule), 'Fields or objects that git does not decide once they exist.'),
  health_checks: optional(healthChecks, "A kind's health as CEL expressions, in place of trueup's own rule."),
  previous_names: optional(z.array(text), 'Earlier names of this app, whose objects it keeps.'),
  service_account: optional(
    matching(/^[^\s/:]+\/[^\s/:]+$/, '"namespace/name"'),
    'The "namespace/name" to impersonate for the objects of this app.',
  ),
  allow_namespaces: optional(z.array(text), 'Refuse other namespaces and cluster-scoped objects; * is a wildcard.'),
};

export function resolvePolicy(app: z.output<z.ZodMiniObject<typeof policyShape>>): Policy {
  return {
    prune: app.prune,
    wait: app.wait,
    timeoutMs: parseDuration(app.timeout),
    onError: app.on_error,
    retries: app.retries,
    onFailure: app.on_failure,
    approval: app.approval,
    soakMs: app.soak === undefined ? undefined : parseDuration(app.soak),
    refusedPods: app.refused_pods,
    maxDeletes: app.max_deletes,
    allowEmpty: app.allow_empty,
    takeOver: app.take_over ?? [],
    ignore: app.ignore ?? [],
    healthChecks: app.health_checks?.map(resolveHealthCheck),
    previousNames: app.previous_names ?? [],
    serviceAccount: app.service_account,
    allowNamespaces: app.allow_namespaces,
  };
}
