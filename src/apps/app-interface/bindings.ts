import type { Desired } from '../../model/app.js';
import { equal, type JsonObject } from '../../model/json.js';
import type { Problem } from '../../model/problem.js';
import { Fault } from './data/fault.js';
import { type Cluster, type Namespace, SCHEMA, type User } from './data/schemas.js';
import type { Grantee, UncertainGrant } from './grants.js';
import { type DesiredState, type Inputs, type Integration, RECREATE } from './integration.js';
import { withLeftoverBindings } from './leftovers.js';

const RBAC = 'rbac.authorization.k8s.io';

/** What both kinds of binding have in common. */
export const ACCESS: Pick<Integration, 'scansSchemas' | 'policy'> = {
  scansSchemas: [SCHEMA.user, SCHEMA.bot, SCHEMA.role],
  // A role that expires takes all its bindings at once, with nobody there to confirm it.
  policy: { revokes: true, allowMassDelete: true, onError: 'continue' },
};

type UserKey = 'org_username' | 'github_username';

function userKeys({ auth }: Cluster): UserKey[] {
  const keys = auth.map(({ service }): UserKey => (service.startsWith('github') ? 'github_username' : 'org_username'));
  return keys.length ? keys : ['github_username'];
}

export function usernamesOf(user: User, cluster: Cluster): string[] {
  return userKeys(cluster).flatMap((key) => user[key] ?? []);
}

/** Each subject, with the suffix of its binding's name. */
function subjectsOf(grantee: Grantee, cluster: Cluster): [string, JsonObject][] {
  if ('org_username' in grantee) {
    return usernamesOf(grantee, cluster).map((name) => [name, { apiGroup: RBAC, kind: 'User', name }]);
  }
  const [namespace, name] = grantee.openshift_serviceaccount?.split('/') ?? [];
  return name ? [[`${namespace}-${name}`, { kind: 'ServiceAccount', name, namespace }]] : [];
}

function mayGrant({ target, role }: UncertainGrant, name: string, where?: Namespace | Cluster): boolean {
  return (!target || target === where) && (!role || name.startsWith(`${role}-`));
}

/** Keeps the bindings that a broken file may still ask for, and no others. */
export function spareUncertain({ data, grants }: Inputs, target?: Namespace | Cluster): DesiredState['spare'] {
  return ({ name, source }) => {
    const covers = (uncertain: UncertainGrant): boolean =>
      mayGrant(uncertain, name, target) &&
      (uncertain.file === source || uncertain.names.some((end) => name.endsWith(`-${end}`)));
    const uncertain = grants().uncertain.find(covers);
    if (uncertain) return `${uncertain.cause} is broken, and may still grant it`;
    const isGrantee = [...data.users, ...data.bots].some(({ place }) => place.file === source);
    return data.files.has(source) && !isGrantee
      ? `the $schema of ${source} is no longer a user's or a bot's`
      : undefined;
  };
}

/** One binding for each subject and role: RoleBindings in a namespace, else ClusterRoleBindings. */
export function bindings(cluster: Cluster, namespace: Namespace | undefined, inputs: Inputs): DesiredState {
  const target = namespace ?? cluster;
  const keys = userKeys(cluster);
  const type = { apiVersion: `${RBAC}/v1`, kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding' };
  const wanted = new Map<string, Desired>();
  const faults: Fault[] = [];
  const warnings = new Map<Grantee, Problem>();
  for (const { grantee, role, local } of inputs.grants().byTarget.get(target) ?? []) {
    const source = grantee.place.file;
    const subjects = subjectsOf(grantee, cluster);
    if (subjects.length === 0 && 'org_username' in grantee) {
      warnings.set(grantee, {
        code: 'no-username',
        message: `the user has no ${keys[0]}, so gets no access here`,
        source,
      });
    }
    for (const [end, subject] of subjects) {
      const name = `${role}-${end}`;
      const resource = {
        ...type,
        metadata: { name, ...(namespace && { namespace: namespace.name }), annotations: RECREATE },
        roleRef: {
          apiGroup: RBAC,
          kind: namespace && local && inputs.settings.supportRoleRef ? 'Role' : 'ClusterRole',
          name: role,
        },
        subjects: [subject],
      };
      const earlier = wanted.get(name);
      if (!earlier) wanted.set(name, { resource, source });
      else if (!equal(earlier.resource, resource)) {
        faults.push(
          new Fault('duplicate', `another binding, for ${earlier.source}, is also named "${name}"`, grantee.place),
        );
      }
    }
  }
  const state = {
    resources: [...wanted.values()],
    faults,
    warnings: [...warnings.values()],
    spare: spareUncertain(inputs, target),
  };
  return withLeftoverBindings(
    state,
    { ...type, namespace: namespace?.name },
    {
      mark: namespace ? 'openshift-rolebindings' : 'openshift-clusterrolebindings',
      source: target.place.file,
      requested: inputs.settings.revokeLeftovers,
      // No inventory tells whose file a leftover came from, so any broken one could be its.
      obstacle: (name) => inputs.grants().uncertain.find((uncertain) => mayGrant(uncertain, name, target))?.cause,
    },
  );
}
