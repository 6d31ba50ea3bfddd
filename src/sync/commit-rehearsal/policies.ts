// ValidatingAdmissionPolicies in the sandbox.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cause, causesOf } from '../../cluster/causes.js';
import type { Client } from '../../cluster/types.js';
import { at, type JsonObject, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import type { Located } from './types.js';

const GROUP = 'admissionregistration.k8s.io';
export const POLICY = `ValidatingAdmissionPolicy.${GROUP}`;
export const BINDING = `ValidatingAdmissionPolicyBinding.${GROUP}`;

export const STATE_NAMESPACE = 'trueup-rehearsal';
const MARKER_SUFFIX = '.rehearsal.trueup.dev';

const SETTLE_LIMIT_MS = 60_000;
/** The server compiles its policies once a second. */
const COMPILED_BY_MS = 3000;

const NOT_OURS = {
  name: 'not-the-rehearsals-own',
  expression:
    `!(has(request.namespace) && request.namespace == '${STATE_NAMESPACE}') && ` +
    `!(has(request.name) && (request.name == '${STATE_NAMESPACE}' || request.name.endsWith('${MARKER_SUFFIX}')))`,
};

/** A policy such as "every ConfigMap needs an owner" must not refuse the rehearsal's own inventories. */
export function exemptingOurs(policy: Resource): Resource {
  const conditions = at(policy, 'spec', 'matchConditions') ?? [];
  return Array.isArray(conditions) ? withValue(policy, ['spec', 'matchConditions'], [...conditions, NOT_OURS]) : policy;
}

/** Which objects a binding hands its policy as parameters. Without `name`, a selector picks among the kind. */
export function parametersOf(
  binding: Resource,
  policies: Resource[],
): { apiVersion: string; kind: string; name?: string; namespace?: string } | undefined {
  const policy = policies.find(({ metadata }) => metadata.name === at(binding, 'spec', 'policyName'));
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => stringAt(policy, 'spec', 'paramKind', field));
  const [name, namespace] = ['name', 'namespace'].map((field) => stringAt(binding, 'spec', 'paramRef', field));
  return apiVersion && kind && at(binding, 'spec', 'paramRef') ? { apiVersion, kind, name, namespace } : undefined;
}

/** For each binding that takes parameters, by its key: the objects that may be those. */
export function parametersAmong(objects: Located[]): Map<string, Located[]> {
  const policies = objects.filter(({ kind }) => kind === POLICY).map(({ desired }) => desired.resource);
  const found = new Map<string, Located[]>();
  for (const binding of objects.filter(({ kind }) => kind === BINDING)) {
    const wanted = parametersOf(binding.desired.resource, policies);
    if (!wanted) continue;
    const fitting = objects.filter(
      ({ desired, name, namespace }) =>
        desired.resource.kind === wanted.kind &&
        name === (wanted.name ?? name) &&
        namespace === (wanted.namespace ?? namespace),
    );
    found.set(binding.key, [...(found.get(binding.key) ?? []), ...fitting]);
  }
  return found;
}

/** Waits until every policy written so far is in force. The server loads them in order, so it waits for a new marker. */
export async function settlePolicies(client: Client): Promise<void> {
  const name = `p${randomBytes(4).toString('hex')}${MARKER_SUFFIX}`;
  const create = (group: string, kind: string, plural: string, rest: JsonObject) => ({
    verb: 'create' as const,
    target: { type: { group, version: 'v1', kind, plural, namespaced: false }, namespace: '', name },
    body: { apiVersion: `${group}/v1`, kind, metadata: { name }, ...rest },
  });
  const probe = create('node.k8s.io', 'RuntimeClass', 'runtimeclasses', { handler: 'marker' });
  const rule = { apiGroups: ['node.k8s.io'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['*'] };
  const matchConstraints = { resourceRules: [{ ...rule, resourceNames: [name] }] };
  const policy = { spec: { matchConstraints, validations: [{ expression: 'false' }] } };
  await client.send(create(GROUP, 'ValidatingAdmissionPolicy', 'validatingadmissionpolicies', policy));
  const binding = { spec: { policyName: name, validationActions: ['Deny'] } };
  await client.send(create(GROUP, 'ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings', binding));

  for (const start = performance.now(); performance.now() - start < SETTLE_LIMIT_MS; await sleep(100)) {
    const causes: Cause[] = await client.dryRun(probe).then(() => [], causesOf);
    const denial = causes.find((cause) => cause.type === 'policy-denied');
    // A policy that is set up wrongly denies everything, and may be heard first.
    if (denial && (denial.policy === name || performance.now() - start > COMPILED_BY_MS)) return;
  }
  throw new TrueupError('sandbox', "the rehearsal's server did not take up its admission policies in time");
}
