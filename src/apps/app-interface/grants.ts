import { remember } from '../../model/memo.js';
import { attempt, Fault, ifSound } from './data/fault.js';
import type { Data } from './data/load.js';
import type { Access, Bot, Cluster, Namespace, Role, User } from './data/schemas.js';

export type Holder = User | Bot;

export interface Grant {
  holder: Holder;
  role: string;
  /** Written as `role:` and not `clusterRole:`. */
  local: boolean;
}

/** Access that a broken file may or may not still give. Whatever is absent could be anything. */
export interface Doubt {
  /** The broken file. */
  cause: string;
  /** The holder's file, and the names that end its bindings. */
  file: string;
  names: string[];
  role?: string;
  target?: Namespace | Cluster;
}

export interface Grants {
  byTarget: Map<Namespace | Cluster, Grant[]>;
  doubts: Doubt[];
}

const NAME_FIELD = /\b(?:org_username|github_username|openshift_serviceaccount)["']?\s*:\s*["']?([^\s"',}]+)/g;

/** Read from the text, so that it works on a file that does not parse. */
function namesIn(text = ''): string[] {
  return [...text.matchAll(NAME_FIELD)].map(([, name = '']) => name.replace('/', '-'));
}

/** Who holds which role where, on the given UTC day. */
export function collectGrants(data: Data, today: string): Grants {
  const grants: Grants = { byTarget: new Map(), doubts: [] };

  function doubt({ place }: Fault, file: string, known: Pick<Doubt, 'role' | 'target'> = {}): void {
    grants.doubts.push({ cause: place.file, file, names: namesIn(data.files.get(file)?.text), ...known });
  }

  function grant(holder: Holder, access: Access, obstacle?: Fault): void {
    const target = attempt(() => access.namespace ?? access.cluster);
    const role = attempt(
      () => (target === ifSound(() => access.cluster) ? undefined : access.role) ?? access.clusterRole,
    );
    // A fault in another file means that the reference is sound, and that no app is listed for where it leads.
    if (!target || !role || (target instanceof Fault && target.place.file !== access.place.file)) return;
    const fault = [obstacle, target, role].find((part) => part instanceof Fault);
    const known = {
      role: role instanceof Fault ? undefined : role,
      target: target instanceof Fault ? undefined : target,
    };
    if (fault) doubt(fault, holder.place.file, known);
    else if (known.role && known.target) {
      const local = known.role === ifSound(() => access.role);
      remember(grants.byTarget, known.target, (): Grant[] => []).push({ holder, role: known.role, local });
    }
  }

  function hold(holder: Holder, role: Role, obstacle?: Fault): void {
    const ends = attempt(() => role.expirationDate);
    if (typeof ends === 'string' && ends <= today) return;
    for (const access of itemsOf(() => role.access)) {
      if (access instanceof Fault) doubt(access, holder.place.file);
      else grant(holder, access, ends instanceof Fault ? ends : obstacle);
    }
  }

  for (const holder of [...data.users, ...data.bots]) {
    const named = attempt(() =>
      'org_username' in holder ? [holder.org_username, holder.github_username] : holder.openshift_serviceaccount,
    );
    for (const role of itemsOf(() => holder.roles)) {
      if (role instanceof Fault) doubt(role, holder.place.file);
      else hold(holder, role, named instanceof Fault ? named : undefined);
    }
  }
  // A file that does not parse could be a user's. Its old bindings, which name it as their source, tell.
  for (const { path, fault } of data.files.values()) if (fault) doubt(fault, path);
  return grants;
}

function itemsOf<T>(read: () => (T | Fault)[]): (T | Fault)[] {
  const items = attempt(read);
  return items instanceof Fault ? [items] : items;
}
