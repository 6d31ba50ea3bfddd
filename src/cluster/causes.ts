import { ApiError } from './types.js';

/** Why the server refused a request, where its Status tells that only in words. */
export type Cause =
  | { type: 'missing-namespace' | 'missing-role' }
  | { type: 'missing-class'; kind: 'PriorityClass' | 'RuntimeClass'; name: string }
  | { type: 'missing-service-account'; name: string }
  | { type: 'rbac-denied' | 'rbac-escalation' }
  | { type: 'quota-exceeded' | 'quota-unmet'; quota?: string }
  | { type: 'quota-not-ready' | 'limit-range' }
  | { type: 'pod-security'; level: string }
  | { type: 'policy-denied'; policy: string; binding?: string }
  | { type: 'webhook-denied'; webhook: string }
  | { type: 'conversion-failed' }
  | { type: 'webhook-failed'; webhook: string; service?: string; namespace?: string }
  | { type: 'address-allocated' | 'immutable' | 'malformed-apply' | 'storage-failed' };

/** One row of the table. The pattern's named groups become fields of the cause. */
interface Wording {
  type: Cause['type'];
  /** Absent: any, since a webhook or a policy chooses its own. */
  statuses?: number[];
  pattern: RegExp;
  /** Search the complaint about each field, in place of the whole message. */
  perField?: true;
}

/** The only place that reads the server's messages. test/cluster/causes.e2e.test.ts provokes every row. */
export const WORDINGS: readonly Wording[] = [
  { type: 'missing-namespace', statuses: [404], pattern: /^namespaces ".*" not found/ },
  {
    type: 'missing-role',
    statuses: [403, 404],
    pattern: /roles?(bindings)?\.rbac\.authorization\.k8s\.io ".*" not found/,
  },
  { type: 'missing-class', statuses: [403], pattern: /no (?<kind>PriorityClass) with name (?<name>\S+) was found/ },
  { type: 'missing-class', statuses: [403], pattern: /(?<kind>RuntimeClass) "(?<name>.+?)" not found/ },
  { type: 'missing-service-account', statuses: [403], pattern: /serviceaccount "(?<name>.+?)" not found/ },
  { type: 'rbac-denied', statuses: [403], pattern: / cannot \w+ resource / },
  { type: 'rbac-escalation', statuses: [403], pattern: /attempting to grant RBAC permissions/ },
  { type: 'quota-exceeded', statuses: [403], pattern: /exceeded quota: (?<quota>[^,:\s]+)/ },
  { type: 'quota-unmet', statuses: [403], pattern: /failed quota: (?<quota>[^,:\s]+)|insufficient quota to / },
  { type: 'quota-not-ready', statuses: [403], pattern: /status unknown for quota/ },
  { type: 'limit-range', statuses: [403], pattern: /m(ax|in)imum \S+ usage per|limit to request ratio/ },
  { type: 'pod-security', statuses: [403], pattern: /violates PodSecurity "(?<level>\w+)/ },
  {
    type: 'policy-denied',
    pattern: /ValidatingAdmissionPolicy '(?<policy>.+?)'(?: with binding '(?<binding>.+?)')? denied request/,
  },
  { type: 'webhook-denied', pattern: /admission webhook "(?<webhook>.+?)" denied the request/ },
  {
    type: 'webhook-failed',
    statuses: [500],
    pattern: /failed calling webhook "(?<webhook>.+?)"(?:.*?https:\/\/(?<service>[\w-]+)\.(?<namespace>[\w-]+)\.svc)?/s,
  },
  { type: 'conversion-failed', statuses: [500], pattern: /conversion webhook/ },
  { type: 'address-allocated', statuses: [422], pattern: /already allocated/ },
  {
    type: 'immutable',
    // Validation says 422. A webhook's default is 400, and many webhooks and policies choose 403.
    statuses: [400, 403, 422],
    perField: true,
    pattern:
      /immutable|cannot change roleRef|updates? to .* (is|are) forbidden|may not (change|be changed)|pod updates may not|may not add or remove containers|cannot be (changed|updated|modified)/i,
  },
  { type: 'malformed-apply', statuses: [500], pattern: /typed patch object/ },
  {
    type: 'storage-failed',
    statuses: [500],
    pattern: /^(etcdserver:|rpc error:|context (deadline|canceled))|connection (refused|reset)/,
  },
];

const DENIED_BY = /^.*? denied (the )?request: /;

/** Without the offending value and the name of whoever refused it, which may hold any word. */
function fieldComplaints(error: ApiError): string[] {
  if (error.status !== 422 && !DENIED_BY.test(error.message)) return [];
  return (error.causes.length > 0 ? error.causes : [error]).map(({ message = '' }) =>
    message.replace(DENIED_BY, '').replace(/^Invalid value: (".*"|[[{].*[\]}]|\S+): /s, ''),
  );
}

/** There can be several: a webhook may deny a request because a field is immutable. */
export function causesOf(error: unknown): Cause[] {
  if (!(error instanceof ApiError)) return [];
  return WORDINGS.flatMap(({ type, statuses, pattern, perField }) => {
    if (statuses && !statuses.includes(error.status)) return [];
    const match = (perField ? fieldComplaints(error) : [error.message]).map((text) => pattern.exec(text)).find(Boolean);
    return match ? [{ type, ...match.groups } as Cause] : [];
  });
}

export function hasCause(error: unknown, ...types: Cause['type'][]): boolean {
  return causesOf(error).some(({ type }) => types.includes(type));
}
