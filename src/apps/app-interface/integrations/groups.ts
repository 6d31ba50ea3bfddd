import type { ClusterReader } from '../../../model/cluster-reader.js';
import { listAt } from '../../../model/json.js';
import type { Problem } from '../../../model/problem.js';
import { ACCESS, usernamesOf } from '../bindings.js';
import { Fault, ifValid, within } from '../data/fault.js';
import type { Cluster } from '../data/schemas.js';
import type { ClusterIntegration, DesiredState, Inputs } from '../integration.js';

const GROUP = { apiVersion: 'user.openshift.io/v1', kind: 'Group' };

/** On a cluster that has `ocm`, these belong to OpenShift Cluster Manager. */
const OCM_GROUPS = ['dedicated-admins', 'cluster-admins'];

type Members = Map<string, Set<string>>;

function groupsOf(members: Members, { place }: Cluster): DesiredState['resources'] {
  return [...members].map(([name, users]) => ({
    resource: { ...GROUP, metadata: { name }, users: [...users].sort() },
    source: place.file,
  }));
}

/** Adds the live members whom a broken file may still put in a group, and says so. */
async function keepUncertain(
  members: Members,
  cluster: Cluster,
  { data, grants }: Inputs,
  live: ClusterReader,
): Promise<DesiredState> {
  const kept: Members = new Map([...members].map(([group, users]) => [group, new Set(users)]));
  const warnings: Problem[] = [];
  const uncertain = grants().uncertainMembers.filter(({ target = cluster }) => target === cluster);
  const known = new Set(data.users.flatMap((user) => ifValid(() => usernamesOf(user, cluster)) ?? []));
  for (const [group, users] of uncertain.length > 0 ? kept : []) {
    for (const user of listAt(await live.get({ name: group, ...GROUP }), 'users').map(String)) {
      // A file in which no name can be made out may be that of anyone who has no other.
      const broken = uncertain.find(
        ({ role = group, names }) => role === group && (names.length > 0 ? names.includes(user) : !known.has(user)),
      );
      if (!broken || users.has(user)) continue;
      users.add(user);
      const message = `${user} stays in the group ${group}: ${broken.cause} is broken, and may still grant it`;
      warnings.push({ code: 'prune-delayed', message, source: broken.cause });
    }
  }
  return { resources: groupsOf(kept, cluster), warnings };
}

export const groups: ClusterIntegration = {
  name: 'openshift-groups',
  summary: "keep the members of each cluster's managedGroups",
  optIn: true,
  per: 'cluster',
  kinds: ['Group'],
  ...ACCESS,
  // As in qontract-reconcile, a group is emptied and never deleted.
  policy: { ...ACCESS.policy, prune: false },
  desire(cluster, inputs) {
    const isOurs = (group: string): boolean => !(cluster.raw.ocm && OCM_GROUPS.includes(group));
    const members: Members = new Map(cluster.managedGroups.filter(isOurs).map((group) => [group, new Set()]));
    const faults = new Map<object, Fault>();
    for (const { user, group, access } of inputs.grants().memberships.get(cluster) ?? []) {
      for (const name of usernamesOf(user, cluster)) members.get(group)?.add(name);
      if (members.has(group) || !isOurs(group)) continue;
      const message = `the group "${group}" is not among the managedGroups of the cluster "${cluster.name}"`;
      faults.set(access, new Fault('not-managed', message, within(access.place, 'group')));
    }
    const state = { resources: groupsOf(members, cluster), faults: [...faults.values()] };
    return {
      ...state,
      withLive: async (live) => ({ ...state, ...(await keepUncertain(members, cluster, inputs, live)) }),
    };
  },
};
