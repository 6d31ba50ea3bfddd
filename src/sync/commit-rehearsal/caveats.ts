// What a server that accepted a change has still not judged.
import { at, isObject, type Json, listAt, stringAt } from '../../model/json.js';
import type { Change } from '../../model/outcome.js';
import type { Resource, StringMap } from '../../model/resource.js';
import { series } from '../../report/words.js';
import type { Located, Reason } from './types.js';

const OPERATIONS: Record<Change['action'], string[]> = {
  create: ['CREATE'],
  update: ['UPDATE'],
  adopt: ['UPDATE'],
  restart: ['UPDATE'],
  replace: ['DELETE', 'CREATE'],
  hook: ['CREATE'],
  delete: ['DELETE'],
};

function matches(selector: Json | undefined, labels: StringMap): boolean {
  const wanted = at(selector, 'matchLabels');
  const meets = (expression: Json): boolean => {
    const value = labels[stringAt(expression, 'key') ?? ''];
    const isIn = value !== undefined && listAt(expression, 'values').includes(value);
    const results = { In: isIn, NotIn: !isIn, Exists: value !== undefined, DoesNotExist: value === undefined };
    return at(results, stringAt(expression, 'operator') ?? '') !== false;
  };
  return (
    Object.entries(isObject(wanted) ? wanted : {}).every(([key, value]) => labels[key] === value) &&
    listAt(selector, 'matchExpressions').every(meets)
  );
}

interface Request {
  action: Change['action'];
  group: string;
  plural: string;
  labels: StringMap;
  /** Absent at cluster scope. */
  namespaceLabels?: StringMap;
}

function wouldBeCalled(webhook: Json, { action, group, plural, labels, namespaceLabels }: Request): boolean {
  const covers = (rule: Json, field: string, ...values: string[]): boolean =>
    listAt(rule, field).some((each) => [...values, '*', '*/*'].includes(String(each)));
  return (
    listAt(webhook, 'rules').some(
      (rule) =>
        covers(rule, 'operations', ...OPERATIONS[action]) &&
        covers(rule, 'apiGroups', group) &&
        covers(rule, 'resources', plural),
    ) &&
    matches(at(webhook, 'objectSelector'), labels) &&
    (!namespaceLabels || matches(at(webhook, 'namespaceSelector'), namespaceLabels))
  );
}

/** Gives a function that names the webhooks among `known` which the real server would call. */
export function webhookCheck(
  known: Located[],
): (request: Omit<Request, 'namespaceLabels'>, namespace: string) => Reason[] {
  const webhooks = known
    .filter(({ kind }) => kind.endsWith('WebhookConfiguration.admissionregistration.k8s.io'))
    .flatMap(({ desired }) => listAt(desired.resource, 'webhooks'));
  const namespaces = new Map<string, Resource>(
    known.filter(({ kind }) => kind === 'Namespace').map(({ name, desired }) => [name, desired.resource]),
  );
  return (request, namespace) => {
    // No webhook is called for the objects that configure admission.
    if (request.group === 'admissionregistration.k8s.io') return [];
    const labels = { ...namespaces.get(namespace)?.metadata.labels, 'kubernetes.io/metadata.name': namespace };
    const called = webhooks.filter((each) =>
      wouldBeCalled(each, { ...request, namespaceLabels: namespace ? labels : undefined }),
    );
    const names = [...new Set(called.map((each) => stringAt(each, 'name') ?? ''))];
    if (names.length === 0) return [];
    const subject = names.length > 1 ? `webhooks ${series(names)} are` : `webhook ${names[0]} is`;
    return [{ code: 'webhook', message: `the ${subject} not called` }];
  };
}

/** For what `Fitter` altered in this object. */
export function alterations({ kind, desired: { resource } }: Located, before: Resource | undefined): Reason[] {
  const address = (service: Resource | undefined): string =>
    stringAt(service, 'spec', 'clusterIP') ?? stringAt(service, 'spec', 'clusterIPs', 0) ?? 'None';
  if (kind === 'Service' && address(resource) !== 'None' && address(resource) !== address(before))
    return [{ code: 'cluster-input', message: "the cluster's range of Service addresses is not known" }];
  if (at(resource, 'spec', 'conversion', 'strategy') === 'Webhook')
    return [{ code: 'webhook', message: 'its conversion webhook is not called' }];
  return [];
}
