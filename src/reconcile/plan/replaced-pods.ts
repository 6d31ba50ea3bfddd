import { at, entriesOf, listAt, numberAt, objectAt, stringAt } from '../../model/json.js';
import { groupKind, identityOf, type Resource } from '../../model/resource.js';

/** What replacing an object does to its pods. */
interface PodFate {
  /** The old object is deleted without its pods, and the new one adopts them. */
  orphan: boolean;
  notes: string[];
}

function podCount(live: Resource): number {
  if (groupKind(identityOf(live)) === 'Pod')
    return /^(Succeeded|Failed)$/.test(stringAt(live, 'status', 'phase') ?? '') ? 0 : 1;
  // A workload's, a Job's, a DaemonSet's.
  const counts = ['replicas', 'active', 'currentNumberScheduled'].map((field) => numberAt(live, 'status', field));
  return counts.find((count) => count !== undefined) ?? 0;
}

function selectsPodsOf(successor: Resource, live: Resource): boolean {
  const label = (key = ''): string | undefined => stringAt(live, 'spec', 'template', 'metadata', 'labels', key);
  const selector = at(successor, 'spec', 'selector');
  return (
    entriesOf(objectAt(selector, 'matchLabels') ?? {}).every(([key, value]) => label(key) === value) &&
    listAt(selector, 'matchExpressions').every((expression) => {
      const [value, operator] = [label(stringAt(expression, 'key')), stringAt(expression, 'operator')];
      const listed = value !== undefined && listAt(expression, 'values').includes(value);
      if (operator === 'In' || operator === 'NotIn') return listed === (operator === 'In');
      return (value !== undefined) === (operator === 'Exists');
    })
  );
}

function claimNames(set: Resource): (string | undefined)[] {
  return listAt(set, 'spec', 'volumeClaimTemplates').map((claim) => stringAt(claim, 'metadata', 'name'));
}

/** Pods that a StatefulSet cannot take on would keep their names, and block it for ever. */
function whyNotAdopted(live: Resource, successor: Resource): string | undefined {
  if (!selectsPodsOf(successor, live)) return 'the new selector does not match them';
  const added = claimNames(successor).find((name) => !claimNames(live).includes(name));
  return added && `a running pod cannot be given the new claim "${added}"`;
}

export function podFateOf(live: Resource, successor: Resource): PodFate {
  const count = podCount(live);
  if (count === 0) return { orphan: false, notes: [] };
  const pods = count === 1 ? '1 pod' : `${count} pods`;
  if (groupKind(identityOf(live)) !== 'StatefulSet.apps')
    return { orphan: false, notes: [`That ends ${pods} at once.`] };
  const obstacle = whyNotAdopted(live, successor);
  if (obstacle) return { orphan: false, notes: [`That ends ${pods} at once, because ${obstacle}.`] };
  const notes = [`The new StatefulSet adopts the ${pods} of the old one. Claims that exist stay as they are.`];
  if ((at(live, 'spec', 'serviceName') ?? '') !== (at(successor, 'spec', 'serviceName') ?? ''))
    notes.push('A pod gets the new serviceName only when it is next replaced.');
  return { orphan: true, notes };
}
