import { BlockList, isIP } from 'node:net';
import type { Previewer } from '../../../cluster/types.js';
import { at, listAt, numberAt } from '../../../model/json.js';
import { remember } from '../../../model/memo.js';
import { withValue } from '../../../model/paths.js';
import { TrueupError } from '../../../model/problem.js';
import { describe, groupKind, identityOf, keyOf, type Resource } from '../../../model/resource.js';
import type { AllocationTracker } from '../allocations.js';
import { concernsObject, failed, failedBy, noted } from '../change.js';
import { dryRunObject } from '../object.js';
import { compareRanks, justAfter } from '../order.js';
import { withoutNodePorts } from '../replace.js';
import type { Item, ObjectInput, PlanDependencies, PlannedChange } from '../types.js';

function nodePortsOf(service: Resource | undefined): number[] {
  const ports = [
    ...listAt(service, 'spec', 'ports').map((port) => numberAt(port, 'nodePort')),
    numberAt(service, 'spec', 'healthCheckNodePort'),
  ];
  return ports.filter((port): port is number => !!port);
}

/** What only one Service in the cluster can have. */
function addressesOf(service: Resource | undefined): string[] {
  const ips = [at(service, 'spec', 'clusterIP'), ...listAt(service, 'spec', 'clusterIPs')].filter(
    (ip) => ip && ip !== 'None',
  );
  return [
    ...new Set([...nodePortsOf(service).map((port) => `nodePort ${port}`), ...ips.map((ip) => `clusterIP ${ip}`)]),
  ];
}

function byAddress(services: Resource[]): Map<string, Resource> {
  return new Map(services.flatMap((service) => addressesOf(service).map((address) => [address, service] as const)));
}

/** Plans a Service as if the ports that it asks for were free already. */
async function planWithPortsFree(
  input: ObjectInput,
  dependencies: PlanDependencies,
  planned: PlannedChange,
): Promise<PlannedChange> {
  const previewer: Previewer = Object.create(dependencies.previewer);
  previewer.dryRun = async (write) => {
    if (write.verb !== 'apply') return dependencies.previewer.dryRun(write);
    const answer = await dependencies.previewer.dryRun({ ...write, body: withoutNodePorts(write.body) });
    const object = listAt(write.body, 'spec', 'ports').reduce((result: Resource, port, i) => {
      const asked = at(port, 'nodePort');
      return asked ? withValue(result, ['spec', 'ports', i, 'nodePort'], asked) : result;
    }, answer.object);
    return { ...answer, object };
  };
  const replanned =
    (planned.item && (await dryRunObject(input, { ...dependencies, previewer }, planned.item)).planned) || planned;
  return { ...replanned, change: { ...replanned.change, verified: 'stand-in' } };
}

/** Checked here, because a dry run accepts a port or an address that is out of range. */
async function checkRanges(allocations: AllocationTracker, items: Item[], asked: string[]): Promise<void> {
  const [low, high] = allocations.nodePortRange;
  for (const [what, value = ''] of asked.map((address) => address.split(' '))) {
    if (what === 'nodePort') {
      if (Number(value) >= low && Number(value) <= high) continue;
      throw new TrueupError(
        'invalid',
        `nodePort ${value} is not in the valid range ${low}-${high}. If the cluster has another, set node_port_range`,
      );
    }
    const live = await allocations.serviceCidrs();
    const incoming = items.map(({ resource }) => resource).filter(({ kind }) => kind === 'ServiceCIDR');
    const cidrs = [...live, ...incoming].flatMap((range) => listAt(range, 'spec', 'cidrs')).map(String);
    if (live.length > 0 && isIP(value) && !cidrs.some((cidr) => contains(cidr, value))) {
      throw new TrueupError('invalid', `clusterIP ${value} is not in the valid range ${cidrs.join(', ')}`);
    }
  }
}

function contains(cidr: string, ip: string): boolean {
  const [network = '', prefix] = cidr.split('/');
  if (isIP(network) !== isIP(ip)) return false;
  const family = isIP(ip) === 6 ? 'ipv6' : 'ipv4';
  const range = new BlockList();
  range.addSubnet(network, Number(prefix), family);
  return range.check(ip, family);
}

/** Checks the node ports and cluster IPs that Services ask for by number, and orders the hand-over of one that is being freed. */
export async function checkAddresses(
  changes: PlannedChange[],
  input: ObjectInput,
  dependencies: PlanDependencies,
): Promise<PlannedChange[]> {
  const { allocations } = dependencies;
  const indexes = new Map<Resource[], Map<string, Resource>>();
  const isService = ({ target }: PlannedChange): boolean => groupKind(target.type) === 'Service';
  const originals = new Map(changes.filter(isService).map((planned) => [planned.key, planned]));
  const checked = new Map<string, PlannedChange>();

  /** `waiting` are the Services that wait for this one to give something up. */
  async function obtain(planned: PlannedChange, address: string, waiting: string[]): Promise<PlannedChange> {
    const claimant = allocations.addresses.get(address);
    if (claimant && claimant.key !== planned.key)
      throw taken(`${address} is already allocated: ${claimant.title} asks for it too`);
    allocations.addresses.set(address, { key: planned.key, title: describe(planned.change) });
    const services = await allocations.services(planned.target.namespace);
    const holder = remember(indexes, services, () => byAddress(services)).get(address);
    if (!holder) return planned;
    const id = identityOf(holder);
    if (waiting.includes(keyOf(id))) {
      throw taken(
        `${address} is already allocated to ${describe(id)}, which in turn waits for this Service. Move one of them to a spare port first`,
      );
    }
    const original = originals.get(keyOf(id));
    const freeing = original && (await check(original, [...waiting, planned.key]));
    const frees = freeing?.after ? !addressesOf(freeing.after).includes(address) : freeing?.change.action === 'delete';
    if (!freeing || freeing.change.error || !frees) throw taken(`${address} is already allocated to ${describe(id)}`);
    const replanned = planned.change.error ? await planWithPortsFree(input, dependencies, planned) : planned;
    if (freeing.after)
      return compareRanks(replanned.rank, freeing.rank) > 0
        ? replanned
        : { ...replanned, rank: justAfter(freeing.rank) };
    const rank = { ...replanned.rank, tier: replanned.rank.tier - 0.5 };
    const early = compareRanks(rank, freeing.rank) < 0 ? { ...freeing, rank } : freeing;
    checked.set(
      freeing.key,
      noted(early, `It goes first, because ${describe(replanned.change)} needs its ${address}.`),
    );
    return replanned;
  }

  async function check(original: PlannedChange, waiting: string[]): Promise<PlannedChange> {
    const known = checked.get(original.key);
    if (known) return known;
    let planned = original;
    const { error } = original.change;
    const asked = addressesOf(original.item?.resource).filter(
      (address) => !addressesOf(original.live).includes(address),
    );
    try {
      if (!error || failedBy(original.failure, 'address-allocated')) {
        await checkRanges(allocations, input.items, asked);
        for (const address of asked) planned = await obtain(planned, address, waiting);
      }
    } catch (refusal) {
      if (!concernsObject(refusal)) throw refusal;
      planned = failed(planned, refusal);
    }
    checked.set(original.key, planned);
    return planned;
  }

  for (const original of originals.values()) await check(original, []);
  return changes.map((planned) => (originals.get(planned.key) === planned && checked.get(planned.key)) || planned);
}

function taken(message: string): TrueupError {
  return new TrueupError('address-taken', message);
}
