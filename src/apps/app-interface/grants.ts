import { remember } from '../../model/memo.js';
import { attempt, Fault, ifValid } from './data/fault.js';
import type { Data } from './data/load.js';
import { type Access, type Bot, type Cluster, type Namespace, type Role, SCHEMA, type User } from './data/schemas.js';

export type Grantee = User | Bot;

export interface Grant {
  grantee: Grantee;
  role: string;
  /** Written as `role:` and not `clusterRole:`. */
  local: boolean;
}

interface Membership {
  user: User;
  group: string;
  access: Access;
}

/** Access that a broken file may still give. An absent `role` or `target` matches any. */
export interface UncertainGrant {
  /** The broken file. */
  cause: string;
  /** The file of the user or bot, and the suffixes of its bindings' names. */
  file: string;
  names: string[];
  role?: string;
  target?: Namespace | Cluster;
}

export interface Grants {
  byTarget: Map<Namespace | Cluster, Grant[]>;
  uncertain: UncertainGrant[];
  memberships: Map<Cluster, Membership[]>;
  /** Here `role` is the group. */
  uncertainMembers: UncertainGrant[];
}

const NAME_FIELD = /\b(?:org_username|github_username|openshift_serviceaccount)["']?\s*:\s*["']?([^\s"',}]+)/g;

/** Read from the text, so that it works on a file that does not parse. */
function namesIn(text = ''): string[] {
  return [...text.matchAll(NAME_FIELD)].map(([, name = '']) => name.replace('/', '-'));
}

function mayBeUser(text = ''): boolean {
  return text.includes(SCHEMA.user) || namesIn(text).length > 0 || !text.includes('$schema');
}

/** Who holds which role where, on the given UTC day. */
export function collectGrants(data: Data, today: string): Grants {
  const grants: Grants = { byTarget: new Map(), uncertain: [], memberships: new Map(), uncertainMembers: [] };

  function uncertain({ place }: Fault, file: string): UncertainGrant {
    return { cause: place.file, file, names: namesIn(data.files.get(file)?.text) };
  }

  /** For a fault that hides what kind of access it is about. */
  function addUncertain(fault: Fault, file: string): void {
    grants.uncertain.push(uncertain(fault, file));
    if (mayBeUser(data.files.get(file)?.text)) grants.uncertainMembers.push(uncertain(fault, file));
  }

  function join(user: User, access: Access, obstacle?: Fault): void {
    const [cluster, group] = [attempt(() => access.cluster), attempt(() => access.group)];
    if (!cluster || !group) return;
    const fault = [obstacle, cluster, group].find((part) => part instanceof Fault);
    const role = group instanceof Fault ? undefined : group;
    const target = cluster instanceof Fault ? undefined : cluster;
    if (fault) grants.uncertainMembers.push({ ...uncertain(fault, user.place.file), role, target });
    else if (role && target)
      remember(grants.memberships, target, (): Membership[] => []).push({ user, group: role, access });
  }

  function grant(grantee: Grantee, access: Access, obstacle?: Fault): void {
    const target = attempt(() => access.namespace ?? access.cluster);
    const role = attempt(
      () => (target === ifValid(() => access.cluster) ? undefined : access.role) ?? access.clusterRole,
    );
    // If the fault is in the target's own file, that target has no app, so nothing is pruned there.
    if (!target || !role || (target instanceof Fault && target.place.file !== access.place.file)) return;
    const fault = [obstacle, target, role].find((part) => part instanceof Fault);
    const known = {
      role: role instanceof Fault ? undefined : role,
      target: target instanceof Fault ? undefined : target,
    };
    if (fault) grants.uncertain.push({ ...uncertain(fault, grantee.place.file), ...known });
    else if (known.role && known.target) {
      const local = known.role === ifValid(() => access.role);
      remember(grants.byTarget, known.target, (): Grant[] => []).push({ grantee, role: known.role, local });
    }
  }

  function grantRole(grantee: Grantee, role: Role, obstacle?: Fault): void {
    const ends = attempt(() => role.expirationDate);
    if (typeof ends === 'string' && ends <= today) return;
    const fault = ends instanceof Fault ? ends : obstacle;
    for (const access of itemsOf(() => role.access)) {
      if (access instanceof Fault) addUncertain(access, grantee.place.file);
      else {
        grant(grantee, access, fault);
        if ('org_username' in grantee) join(grantee, access, fault);
      }
    }
  }

  for (const grantee of [...data.users, ...data.bots]) {
    const named = attempt(() =>
      'org_username' in grantee ? [grantee.org_username, grantee.github_username] : grantee.openshift_serviceaccount,
    );
    for (const role of itemsOf(() => grantee.roles)) {
      if (role instanceof Fault) addUncertain(role, grantee.place.file);
      else grantRole(grantee, role, named instanceof Fault ? named : undefined);
    }
  }
  // A file that does not parse could be a user's, so the bindings that came from it are kept.
  for (const { path, fault } of data.files.values()) if (fault) addUncertain(fault, path);
  // A slip in a user's `$schema` must not take the user out of every group.
  for (const file of data.files.values()) {
    if (!file.fault && file.schema !== SCHEMA.user && file.raw.org_username && file.raw.roles)
      grants.uncertainMembers.push({ cause: file.path, file: file.path, names: namesIn(file.text) });
  }
  return grants;
}

function itemsOf<T>(read: () => (T | Fault)[]): (T | Fault)[] {
  const items = attempt(read);
  return items instanceof Fault ? [items] : items;
}
