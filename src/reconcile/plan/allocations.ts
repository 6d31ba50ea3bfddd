import { AUTOSCALERS, LIMIT_RANGES, QUOTAS, SERVICE_CIDRS, SERVICES } from '../../cluster/built-in.js';
import { type ApiType, hasStatus, type Reader } from '../../cluster/types.js';
import type { JsonObject } from '../../model/json.js';
import { groupBy, remember } from '../../model/memo.js';
import type { Resource } from '../../model/resource.js';

/**
 * A dry run reserves nothing, so two changes can each pass and still not fit together. This tracks the quota, node ports
 * and cluster IPs that plans have claimed. One serves all apps of a pass on a cluster, and lists each kind once.
 */
export class AllocationTracker {
  /** Node ports and cluster IPs, to the Service that a plan gives them to. */
  readonly addresses = new Map<string, { key: string; title: string }>();
  /** By namespace, then by object key: the quota that its change uses. */
  readonly spent = new Map<string, Map<string, Record<string, number>>>();
  /** The same for what a workload's Pods will use, or give up. */
  readonly spentByPods = new Map<string, Map<string, Record<string, number>>>();
  /** By its code, the app that gives a warning which holds for all of them. */
  readonly told = new Map<string, string>();
  private readonly lists = new Map<string, Promise<Map<string, Resource[]> | undefined>>();
  private readonly flattened = new Map<Map<string, Resource[]>, Resource[]>();
  private readonly rights = new Map<string, Promise<boolean>>();

  constructor(
    private readonly reader: Reader,
    readonly nodePortRange: [number, number],
  ) {}

  quotas(namespace: string): Promise<Resource[]> {
    return this.within(QUOTAS, namespace);
  }

  limitRanges(namespace: string): Promise<Resource[]> {
    return this.within(LIMIT_RANGES, namespace);
  }

  autoscalers(namespace: string): Promise<Resource[]> {
    return this.within(AUTOSCALERS, namespace);
  }

  /** Empty where the server does not tell. */
  serviceCidrs(): Promise<Resource[]> {
    return this.within(SERVICE_CIDRS, '');
  }

  /** The whole cluster's, or where that is forbidden the namespace's. */
  async services(namespace: string): Promise<Resource[]> {
    const found = (await this.list(SERVICES, '')) ?? (await this.list(SERVICES, namespace));
    return found ? remember(this.flattened, found, () => [...found.values()].flat()) : [];
  }

  async mayWrite(type: ApiType, namespace: string): Promise<boolean> {
    const may = (where: string): Promise<boolean> =>
      remember(this.rights, `${type.group}/${type.plural}/${where}`, async () => {
        const answers = await Promise.all(
          ['patch', 'create'].map((verb) => this.reader.can(verb, { type, namespace: where, name: '' })),
        );
        return answers.every(Boolean);
      });
    return (await may('')) || may(namespace);
  }

  private async within(type: ApiType, namespace: string): Promise<Resource[]> {
    return ((await this.list(type, '')) ?? (await this.list(type, namespace)))?.get(namespace) ?? [];
  }

  /** By namespace; undefined when forbidden. */
  private list(type: ApiType, namespace: string): Promise<Map<string, Resource[]> | undefined> {
    return remember(this.lists, `${type.plural}/${namespace}`, async () => {
      const found: Resource[] = [];
      try {
        for await (const { items } of this.reader.list(type, { namespace })) found.push(...items.map(slim));
      } catch (error) {
        if (hasStatus(error, 403, 404)) return undefined;
        throw error;
      }
      return groupBy(found, ({ metadata }) => metadata.namespace ?? '');
    });
  }
}

function slim({ metadata: { name, namespace }, ...rest }: Resource): Resource {
  return { ...(rest as JsonObject & Resource), metadata: { name, namespace } };
}
