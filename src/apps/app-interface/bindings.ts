import type { Desired } from '../../model/app.js';
import { equal, type JsonObject } from '../../model/json.js';
import type { Problem } from '../../model/problem.js';
import { Fault } from './data/fault.js';
import { type Cluster, type Namespace, SCHEMA } from './data/schemas.js';
import type { Doubt, Holder } from './grants.js';
import { type Inputs, type Integration, RECREATE, type Wish } from './integration.js';

const RBAC = 'rbac.authorization.k8s.io';

/** What both kinds of binding have in common. */
export const ACCESS: Pick<Integration, 'gathers' | 'policy'> = {
  gathers: [SCHEMA.user, SCHEMA.bot, SCHEMA.role],
  // A role that expires takes all its bindings at once, with nobody there to confirm it.
  policy: { revokes: true, allowMassDelete: true, onError: 'continue' },
};

type UserKey = 'org_username' | 'github_username';

function userKeys({ auth }: Cluster): UserKey[] {
  const keys = auth.map(({ service }): UserKey => (service.startsWith('github') ? 'github_username' : 'org_username'));
  return keys.length ? keys : ['github_username'];
}

/** By the name that ends the binding's. */
function subjectsOf(holder: Holder, keys: UserKey[]): [string, JsonObject][] {
  if ('org_username' in holder) {
    return keys.flatMap((key) => holder[key] ?? []).map((name) => [name, { apiGroup: RBAC, kind: 'User', name }]);
  }
  const [namespace, name] = holder.openshift_serviceaccount?.split('/') ?? [];
  return name ? [[`${namespace}-${name}`, { kind: 'ServiceAccount', name, namespace }]] : [];
}

/** Keeps the bindings that a broken file may still ask for, and no others. */
export function sparing({ data, grants }: Inputs, target?: Namespace | Cluster): Wish['spare'] {
  return ({ name, source }) => {
    const covers = (doubt: Doubt): boolean =>
      (!doubt.target || doubt.target === target) &&
      (!doubt.role || name.startsWith(`${doubt.role}-`)) &&
      (doubt.file === source || doubt.names.some((end) => name.endsWith(`-${end}`)));
    const doubt = grants().doubts.find(covers);
    if (doubt) return `${doubt.cause} is broken, and may still grant it`;
    const isHolder = [...data.users, ...data.bots].some(({ place }) => place.file === source);
    return data.files.has(source) && !isHolder
      ? `the $schema of ${source} is no longer a user's or a bot's`
      : undefined;
  };
}

/** One binding for each subject and role: RoleBindings in a namespace, else ClusterRoleBindings. */
export function bindings(cluster: Cluster, namespace: Namespace | undefined, inputs: Inputs): Wish {
  const target = namespace ?? cluster;
  const keys = userKeys(cluster);
  const wanted = new Map<string, Desired>();
  const faults: Fault[] = [];
  const warnings = new Map<Holder, Problem>();
  for (const { holder, role, local } of inputs.grants().byTarget.get(target) ?? []) {
    const source = holder.place.file;
    const subjects = subjectsOf(holder, keys);
    if (subjects.length === 0 && 'org_username' in holder) {
      warnings.set(holder, {
        code: 'no-username',
        message: `the user has no ${keys[0]}, so gets no access here`,
        source,
      });
    }
    for (const [end, subject] of subjects) {
      const name = `${role}-${end}`;
      const resource = {
        apiVersion: `${RBAC}/v1`,
        kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
        metadata: { name, ...(namespace && { namespace: namespace.name }), annotations: RECREATE },
        roleRef: {
          apiGroup: RBAC,
          kind: namespace && local && inputs.supportRoleRef ? 'Role' : 'ClusterRole',
          name: role,
        },
        subjects: [subject],
      };
      const earlier = wanted.get(name);
      if (!earlier) wanted.set(name, { resource, source });
      else if (!equal(earlier.resource, resource)) {
        faults.push(
          new Fault('duplicate', `another binding, for ${earlier.source}, is also named "${name}"`, holder.place),
        );
      }
    }
  }
  return { resources: [...wanted.values()], faults, warnings: [...warnings.values()], spare: sparing(inputs, target) };
}
