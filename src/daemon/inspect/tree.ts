import type { ApiType, Client, Reader } from '../../cluster/types.js';
import type { AppRef } from '../../model/app.js';
import { listAt, numberAt, stringAt } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import type { Health } from '../../model/outcome.js';
import { messageOf } from '../../model/problem.js';
import { apiVersionOf, describe, groupKind, keyOf, type Resource } from '../../model/resource.js';
import {
  assess,
  checkHealth,
  hasHealth,
  type InventoryEntry,
  inParallel,
  isCustom,
  targetOf,
} from '../../reconcile/index.js';
import { count } from '../../report/words.js';
import { isDeliveredHealthy } from '../../sync/record.js';
import type { Session } from '../../sync/session.js';
import { observeApp } from '../live-objects.js';
import type { Tree, TreeNode } from './types.js';

const MOST_CHILDREN = 50;
const WORST_FIRST: (Health | undefined)[] = ['failed', 'progressing', 'paused', 'unknown'];
/** Stands for every custom kind, since an operator may make any workload. */
const CUSTOM = '*';

function kind(group: string, name: string, owners: string[]): { type: ApiType; owners: string[] } {
  return { type: { group, version: 'v1', kind: name, plural: `${name.toLowerCase()}s`, namespaced: true }, owners };
}

/** The kinds that controllers make, each after those that can own it. */
const OWNED_KINDS = [
  kind('apps', 'Deployment', [CUSTOM]),
  kind('apps', 'StatefulSet', [CUSTOM]),
  kind('apps', 'DaemonSet', [CUSTOM]),
  kind('apps', 'ReplicaSet', [CUSTOM, 'Deployment']),
  kind('', 'ReplicationController', [CUSTOM]),
  kind('batch', 'Job', [CUSTOM, 'CronJob']),
  kind('', 'Pod', [CUSTOM, 'ReplicaSet', 'ReplicationController', 'StatefulSet', 'DaemonSet', 'Job']),
];

function namesIn(resource: Resource, field: string, ...path: string[]): string[] {
  return listAt(resource, ...path).flatMap((item) => stringAt(item, field) ?? []);
}

function detailsOf(resource: Resource): Pick<TreeNode, 'facts' | 'containers' | 'createdAt'> {
  const createdAt = stringAt(resource, 'metadata', 'creationTimestamp');
  if (resource.kind === 'Pod') {
    const statuses = ['initContainerStatuses', 'containerStatuses'].flatMap((key) => listAt(resource, 'status', key));
    const restarts = statuses.reduce<number>((sum, status) => sum + (numberAt(status, 'restartCount') ?? 0), 0);
    const facts = [stringAt(resource, 'status', 'phase') ?? [], restarts > 0 ? count(restarts, 'restart') : []].flat();
    const containers = ['containers', 'initContainers'].flatMap((key) => namesIn(resource, 'name', 'spec', key));
    return { createdAt, facts, containers };
  }
  const wanted = numberAt(resource, 'spec', 'replicas');
  const ready = wanted ? `${numberAt(resource, 'status', 'readyReplicas') ?? 0} of ${wanted} ready` : 'scaled to 0';
  const images = namesIn(resource, 'image', 'spec', 'template', 'spec', 'containers');
  return { createdAt, facts: [...(wanted === undefined ? [] : [ready]), ...images] };
}

function nodeOf(resource: Resource): TreeNode {
  const { apiVersion, kind, metadata } = resource;
  const { namespace, name, uid } = metadata;
  const { health, reason } = assess(resource);
  return { apiVersion, kind, namespace, name, uid, health, reason, ...detailsOf(resource) };
}

/** Hangs under each node what its controllers made in one namespace. Gives what it could not list. */
async function addDescendants(
  reader: Reader,
  namespace: string,
  members: [InventoryEntry, TreeNode][],
): Promise<string[]> {
  const byUid = new Map(members.map(([, node]) => [node.uid, node]));
  const present = new Set(members.map(([entry]) => (isCustom(entry) ? CUSTOM : entry.kind)));
  const lacks: string[] = [];
  for (const { type, owners } of OWNED_KINDS) {
    if (!owners.some((owner) => present.has(owner))) continue;
    try {
      for await (const { items } of reader.list(type, { namespace })) {
        for (const resource of items) {
          const owner = namesIn(resource, 'uid', 'metadata', 'ownerReferences').flatMap(
            (uid) => byUid.get(uid) ?? [],
          )[0];
          if (!owner || byUid.has(resource.metadata.uid)) continue;
          const node = nodeOf(resource);
          owner.children ??= [];
          owner.children.push(node);
          byUid.set(node.uid, node);
          present.add(type.kind);
        }
      }
    } catch (error) {
      lacks.push(`The ${type.kind}s in ${namespace} cannot be listed: ${messageOf(error)}`);
    }
  }
  return lacks;
}

function rankOf({ health, children }: TreeNode): number {
  const rank = WORST_FIRST.indexOf(health);
  return rank >= 0 ? rank : WORST_FIRST.length + (children ? 0 : 1);
}

/** Children come worst first, and then newest first. */
function trimmed(node: TreeNode): TreeNode {
  if (!node.children) return node;
  const sorted = node.children.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || (b.createdAt ?? '').localeCompare(a.createdAt ?? ''),
  );
  const children = sorted.slice(0, MOST_CHILDREN).map(trimmed);
  return { ...node, children, unlisted: sorted.length - children.length || undefined };
}

/** An app's objects, each with its health and what was made for it. It reads as the identity that syncs the app. */
export async function readTree(session: Session, app: AppRef): Promise<Tree & { reader: Client }> {
  const connection = await session.connection(app.cluster);
  await connection.state();
  const { members, seen, scoped } = await observeApp(session, app);
  const { client } = scoped;
  const record = connection.store.known(app.name)?.record;
  const checks = record?.healthChecks;
  const targets = members
    .filter((member) => hasHealth(member, checks) && (!member.hook || seen.has(keyOf(member))))
    .map((member) => ({ ...targetOf(member), resourceVersion: seen.get(keyOf(member))?.resourceVersion }));
  const wasHealthy = isDeliveredHealthy(record);
  const { objects } = await checkHealth(client, targets, scoped.health, { checks, wasHealthy });
  const pairs = await inParallel(members, async (member): Promise<[InventoryEntry, TreeNode]> => {
    const { kind, namespace, name, source } = member;
    const { health, reason } = objects.get(keyOf(member)) ?? {};
    const isWorkload = OWNED_KINDS.some(({ type }) => groupKind(type) === groupKind(member));
    const live = isWorkload ? await client.get(targetOf(member)) : undefined;
    // The inventory learns a new object's uid only when its sync ends.
    const uid = live?.metadata.uid ?? seen.get(keyOf(member))?.uid ?? member.uid;
    const identity = { apiVersion: apiVersionOf(member), kind, namespace: namespace || undefined, name, uid };
    return [member, { ...identity, source, health, reason, ...(live && detailsOf(live)) }];
  });
  const byNamespace = [...groupBy(pairs, ([{ namespace }]) => namespace)].filter(([namespace]) => namespace);
  const lacks = await inParallel(byNamespace, ([namespace, within]) => addDescendants(client, namespace, within));
  const nodes = pairs.map(([, node]) => trimmed(node));
  const inOrder = (a: TreeNode, b: TreeNode): number => rankOf(a) - rankOf(b) || describe(a).localeCompare(describe(b));
  return { nodes: nodes.sort(inOrder), lacks: lacks.flat(), reader: client };
}

export function findNode(nodes: TreeNode[], uid: string): TreeNode | undefined {
  for (const node of nodes) {
    const found = node.uid === uid ? node : findNode(node.children ?? [], uid);
    if (found) return found;
  }
  return undefined;
}
