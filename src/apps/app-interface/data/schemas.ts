import { NAME, NAME_HINT } from '../../../config/fields.js';
import { attempt, type FilePosition } from './fault.js';
import { entry } from './providers.js';
import {
  bool,
  checked,
  type Fields,
  flag,
  list,
  matching,
  mixedList,
  object,
  oneOf,
  optional,
  type Read,
  record,
  recordOrRef,
  ref,
  required,
  type Shape,
  secretVersion,
  strings,
  text,
} from './shapes.js';

// Only the fields that trueup uses. Any other field, and any other schema, is accepted and left alone.

export const SCHEMA = {
  cluster: '/openshift/cluster-1.yml',
  clusterIntegrations: '/openshift/cluster-integrations-1.yml',
  namespace: '/openshift/namespace-1.yml',
  sharedResources: '/openshift/shared-resources-1.yml',
  limitRange: '/openshift/limitrange-1.yml',
  quota: '/openshift/quota-1.yml',
  role: '/access/role-1.yml',
  user: '/access/user-1.yml',
  bot: '/access/bot-1.yml',
} as const;

/** Only templates read an environment, so any schema but those above will do. */
export const OTHER_SCHEMA = "an environment's";

export const secretReference = record({
  path: text,
  field: text,
  version: secretVersion,
  format: optional(oneOf('plain', 'base64')),
});

export const managedResourceNames = list(record({ resource: text, resourceNames: required(list(text)) }));

const token = optional(secretReference);
const tokens = list(record({ active: bool, secret: token }));

const rbacName = matching(/^[^/%\s]([^/%]*[^/%\s])?$/, 'a name without "/" or "%"');

const clusterIntegrations = { integrations: list(text) };

const cluster = {
  name: matching(NAME, NAME_HINT),
  serverUrl: optional(matching(/^https?:\/\/[^\s@]+$/, 'an address such as https://api.example.com:6443')),
  automationToken: token,
  automationTokens: tokens,
  clusterAdminAutomationToken: token,
  clusterAdminAutomationTokens: tokens,
  insecureSkipTLSVerify: bool,
  internal: bool,
  managedClusterRoles: bool,
  managedGroups: list(rbacName),
  auth: list(record({ service: oneOf('oidc', 'rhidp', 'github-org', 'github-org-team') })),
  disable: optional(recordOrRef(clusterIntegrations, SCHEMA.clusterIntegrations)),
};

/** An item of `openshiftServiceAccountTokens`. */
export interface TokenCopy {
  name: string | undefined;
  namespace: Namespace;
  serviceAccountName: string;
  place: FilePosition;
}

const objectName = matching(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, 'lower-case letters, digits, "-" and "."');

const tokenCopies: Shape<TokenCopy[]> = list(
  record({ name: optional(objectName), namespace: ref<Namespace>(SCHEMA.namespace), serviceAccountName: objectName }),
);

const sharedResources = { openshiftResources: mixedList(entry), openshiftServiceAccountTokens: tokenCopies };

const limitRange = { name: text, limits: required(list(object)) };

const quota = { quotas: required(list(record({ name: text, resources: object, scopes: list(text) }))) };

const namespace = {
  name: matching(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'up to 63 lower-case letters, digits and "-"'),
  cluster: ref<Cluster>(SCHEMA.cluster),
  labels: strings,
  environment: optional(ref<Read<Fields>>(OTHER_SCHEMA)),
  delete: bool,
  clusterAdmin: bool,
  managedByExternal: bool,
  managedRoles: bool,
  limitRanges: optional(ref<Read<typeof limitRange>>(SCHEMA.limitRange)),
  quota: optional(ref<Read<typeof quota>>(SCHEMA.quota)),
  networkPoliciesAllow: list(ref<{ name: string; cluster: Cluster }>(SCHEMA.namespace)),
  sharedResources: list(ref<Read<typeof sharedResources>>(SCHEMA.sharedResources)),
  managedResourceTypes: list(text),
  managedResourceTypeOverrides: list(record({ resource: text, override: text })),
  managedResourceNames,
  openshiftResources: mixedList(entry),
  openshiftServiceAccountTokens: tokenCopies,
};

// Date.parse takes 30 February for a day in March.
const day = checked<string>(
  'a date such as "2030-01-31"',
  (value) => typeof value === 'string' && new Date(`${value}T00:00:00Z`).toJSON()?.slice(0, 10) === value,
);

const access = {
  namespace: optional(ref<Namespace>(SCHEMA.namespace)),
  cluster: optional(ref<Cluster>(SCHEMA.cluster)),
  role: optional(rbacName),
  clusterRole: optional(rbacName),
  group: optional(rbacName),
};

/** An item without its role or its target is an error: ignoring it would revoke access. */
const wholeAccess: Shape<Access> = (value, place, context) => {
  const item = record(access)(value, place, context);
  // A broken field has its own fault. The other fields still limit which bindings are kept.
  const has = (key: keyof typeof access): boolean => attempt(() => item[key]) !== undefined;
  const inNamespace = has('namespace') && (has('role') || has('clusterRole'));
  if (inNamespace || (has('cluster') && (has('clusterRole') || has('group')))) return item;
  throw flag(
    context,
    place,
    'must have a namespace and a role or clusterRole, or a cluster and a clusterRole or group',
  );
};

const role = { expirationDate: optional(day), access: mixedList(wholeAccess) };

const roles = mixedList(ref<Role>(SCHEMA.role));
const user = { org_username: optional(rbacName), github_username: optional(rbacName), roles };
const bot = { openshift_serviceaccount: optional(matching(/^[a-z0-9-]+\/[a-z0-9.-]+$/, '"namespace/name"')), roles };

export type Cluster = Read<typeof cluster>;
export type Namespace = Read<typeof namespace>;
export type Access = Read<typeof access>;
export type Role = Read<typeof role>;
export type User = Read<typeof user>;
export type Bot = Read<typeof bot>;

export const FIELDS = new Map<string, Fields>([
  [SCHEMA.cluster, cluster],
  [SCHEMA.clusterIntegrations, clusterIntegrations],
  [SCHEMA.namespace, namespace],
  [SCHEMA.sharedResources, sharedResources],
  [SCHEMA.limitRange, limitRange],
  [SCHEMA.quota, quota],
  [SCHEMA.role, role],
  [SCHEMA.user, user],
  [SCHEMA.bot, bot],
]);
