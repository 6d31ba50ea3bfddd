import type { Previewer } from '../../../cluster/types.js';
import { at, listAt, numberAt } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import { TrueupError } from '../../../model/problem.js';
import { describe, groupKind, identityOf, keyOf, type Resource } from '../../../model/resource.js';
import { failed, noted } from '../change.js';
import { judgeItem } from '../object.js';
import { compareRanks, justAfter } from '../order.js';
import { withoutNodePorts } from '../stand-in.js';
import type { Context, PlannedChange } from '../types.js';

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

/** Judges a Service as if the ports that it asks for were free already. */
async function judgeWithPortsFree(context: Context, planned: PlannedChange): Promise<PlannedChange> {
  const previewer: Previewer = Object.create(context.previewer);
  previewer.dryRun = async (write) => {
    if (write.verb !== 'apply') return context.previewer.dryRun(write);
    const answer = await context.previewer.dryRun({ ...write, body: withoutNodePorts(write.body) });
    const object = listAt(write.body, 'spec', 'ports').reduce((result: Resource, port, i) => {
      const asked = at(port, 'nodePort');
      return asked ? withValue(result, ['spec', 'ports', i, 'nodePort'], asked) : result;
    }, answer.object);
    return { ...answer, object };
  };
  const judged = (planned.item && (await judgeItem({ ...context, previewer }, planned.item)).planned) || planned;
  return { ...judged, change: { ...judged.change, verified: 'stand-in' } };
}

/** Checks the node ports and cluster IPs that Services ask for by number, and orders the hand-over of one that is being freed. */
export async function checkAddresses(context: Context, changes: PlannedChange[]): Promise<PlannedChange[]> {
  const { ledger } = context;
  const byKey = new Map(
    changes.filter(({ target }) => groupKind(target.type) === 'Service').map((planned) => [planned.key, planned]),
  );
  const originals = new Map(byKey);
  for (const [key, original] of originals) {
    const asked = addressesOf(original.item?.resource).filter(
      (address) => !addressesOf(original.live).includes(address),
    );
    if (asked.length === 0 || (original.change.error && !original.change.error.message.includes('already allocated')))
      continue;
    const services = await ledger.services(original.target.namespace);
    let planned = original;
    try {
      const [low, high] = ledger.nodePortRange;
      const outside = nodePortsOf(original.item?.resource).find(
        (port) => (port < low || port > high) && asked.includes(`nodePort ${port}`),
      );
      if (outside)
        throw new TrueupError(
          'invalid',
          `nodePort ${outside} is not in the valid range ${low}-${high}. If the cluster has another, set node_port_range`,
        );
      for (const address of asked) {
        const claimant = ledger.addresses.get(address);
        if (claimant && claimant !== key)
          throw new TrueupError(
            'address-taken',
            `${address} is already allocated: Service ${claimant.split('/').slice(2).join('/')} asks for it too`,
          );
        ledger.addresses.set(address, key);
        const holder = services.find((service) => addressesOf(service).includes(address));
        if (!holder) continue;
        const freeing = byKey.get(keyOf(identityOf(holder)));
        if (
          !freeing ||
          freeing.change.error ||
          addressesOf(freeing.after).includes(address) ||
          (!freeing.after && freeing.change.action !== 'delete')
        ) {
          throw new TrueupError('address-taken', `${address} is already allocated to ${describe(identityOf(holder))}`);
        }
        if (planned.change.error) planned = await judgeWithPortsFree(context, planned);
        if (freeing.change.action === 'delete') {
          const early = { ...freeing, rank: { ...planned.rank, tier: planned.rank.tier - 0.5 } };
          byKey.set(
            freeing.key,
            noted(early, `It goes first, because ${describe(planned.change)} needs its ${address}.`),
          );
        } else if (compareRanks(planned.rank, freeing.rank) <= 0)
          planned = { ...planned, rank: justAfter(freeing.rank) };
      }
    } catch (error) {
      if (!(error instanceof TrueupError) || error.code === 'unreachable') throw error;
      planned = failed(planned, error);
    }
    byKey.set(key, planned);
  }
  return changes.map((planned) =>
    originals.get(planned.key) === planned ? (byKey.get(planned.key) ?? planned) : planned,
  );
}
