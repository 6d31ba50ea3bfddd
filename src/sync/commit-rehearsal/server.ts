import { objectPath } from '../../cluster/paths.js';
import { type Answer, ApiError, type Client, type Target, type Write } from '../../cluster/types.js';
import type { ClusterSettings } from '../../config/settings.js';
import type { Capabilities } from '../../model/app.js';
import type { JsonObject } from '../../model/json.js';
import { groupKind, type Identity, keyOf } from '../../model/resource.js';
import { CRD, FingerprintCache, HoldMemory } from '../../reconcile/index.js';
import { AdminApi } from '../../sandbox/api.js';
import { ClusterAliases } from '../cluster-aliases.js';
import { ClusterConnection } from '../connection.js';
import { SandboxCluster, type SandboxClusterOptions } from '../rehearsal/sandbox-cluster.js';
import { SERVICE_RANGES } from './fit.js';
import { BINDING, POLICY, STATE_NAMESPACE, settlePolicies } from './policies.js';
import { countQuotas } from './quotas.js';

export interface ServerOptions extends SandboxClusterOptions {
  cluster: string;
  instance: string;
  nodePortRange: [number, number];
  /** What charts are told, and the flags that make the server act so. Default: its own version. */
  version?: { text: string; apiServerFlags: string[] };
}

const FLAGS = [
  `--service-cluster-ip-range=${SERVICE_RANGES}`,
  // No controller would remove the finalizers that these two add.
  '--disable-admission-plugins=StorageObjectInUseProtection',
  '--enable-garbage-collector=false',
];

type Lagging = 'crds' | 'policies' | 'quotas';

/** The kinds that come into force only some time after they are written. */
const LAGGING: Record<string, Lagging> = {
  [CRD]: 'crds',
  [POLICY]: 'policies',
  [BINDING]: 'policies',
  ResourceQuota: 'quotas',
};

/**
 * The sandbox that stands for one cluster. It has no controllers, so nothing that a commit holds is ever run. A write
 * waits until the CRDs, policies and quotas before it are in force, so a verdict does not depend on timing.
 */
export class RehearsalServer {
  readonly connection: ClusterConnection;
  private readonly refusals = new Map<string, ApiError>();
  private readonly lagging = new Set<Lagging>();
  private readonly admin: AdminApi;
  private settling: Promise<unknown> = Promise.resolve();
  private enforcesQuotas = false;

  private constructor(
    private readonly sandbox: SandboxCluster,
    /** The API groups of Kubernetes itself. */
    readonly builtInGroups: ReadonlySet<string>,
    readonly version: string,
    { cluster: name, instance, nodePortRange }: ServerOptions,
  ) {
    const { dir, server, caFile, token } = sandbox.controlPlane;
    this.admin = new AdminApi({ port: Number(new URL(server).port), caFile, token });
    const client = this.wrap(sandbox.client);
    const settings: ClusterSettings = {
      name,
      stateNamespace: STATE_NAMESPACE,
      nodePortRange,
      vars: {},
      runsNothing: true,
    };
    const connect = async (): Promise<Client> => client;
    const aliases = new ClusterAliases({
      clusterNames: () => [name],
      cluster: () => settings,
      serverOf: async () => server,
      client: connect,
    });
    const caches = [new FingerprintCache(dir), new WeakMap(), new Map(), new HoldMemory(() => {})] as const;
    this.connection = new ClusterConnection(settings, instance, client, ...caches, aliases, connect, undefined);
  }

  static async start(options: ServerOptions): Promise<RehearsalServer> {
    const flags = [...FLAGS, ...(options.version?.apiServerFlags ?? [])];
    const sandbox = await SandboxCluster.start(options.nodePortRange, options, flags);
    try {
      const [{ types }, own] = await Promise.all([sandbox.client.discover(), sandbox.client.serverVersion()]);
      const groups = new Set(types.map(({ group }) => group));
      return new RehearsalServer(sandbox, groups, options.version?.text ?? own, options);
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  get client(): Client {
    return this.connection.client;
  }

  async capabilities(): Promise<Capabilities> {
    return { kubeVersion: this.version, apiVersions: (await this.client.discover()).apiVersions.toSorted() };
  }

  /** The server's last refusal of an object. One in a new namespace may have been tried in `default`. */
  refusalOf(id: Identity): ApiError | undefined {
    return this.refusals.get(keyOf(id)) ?? this.refusals.get(keyOf({ ...id, namespace: 'default' }));
  }

  /** Before each pass. */
  async refresh(): Promise<void> {
    this.refusals.clear();
    await this.settle();
    await this.client.discover({ fresh: true });
  }

  /** Until now no quota had a status, so none was enforced. */
  enforceQuotas(): Promise<unknown> {
    this.enforcesQuotas = true;
    this.lagging.add('quotas');
    return this.settle();
  }

  async setStatus(target: Target, status: JsonObject): Promise<void> {
    await this.admin.send('PATCH', `${objectPath(target)}/status`, { status });
  }

  stop(): Promise<void> {
    this.admin.close();
    return this.sandbox.stop();
  }

  private settle(): Promise<unknown> {
    const due = new Set(this.lagging);
    this.lagging.clear();
    const { client } = this.sandbox;
    this.settling = this.settling.then(async () => {
      if (due.has('crds')) await this.sandbox.settleCrds();
      if (due.has('policies')) await settlePolicies(client);
      if (due.has('quotas') && this.enforcesQuotas) await countQuotas(client, (...args) => this.setStatus(...args));
    });
    return this.settling;
  }

  private wrap(client: Client): Client {
    const write = async (verb: 'send' | 'dryRun', what: Write): Promise<Answer> => {
      const { type, namespace, name } = what.target;
      const lags = LAGGING[groupKind(type)];
      if (!lags && namespace !== STATE_NAMESPACE) await this.settle();
      try {
        const answer = await client[verb](what);
        if (lags && verb === 'send') this.lagging.add(lags);
        return answer;
      } catch (error) {
        if (error instanceof ApiError && error.status !== 409)
          this.refusals.set(keyOf({ ...type, namespace, name }), error);
        throw error;
      }
    };
    return {
      ...client,
      send: (what) => write('send', what),
      dryRun: (what) => write('dryRun', what),
      view: (options) => this.wrap(client.view(options)),
    };
  }
}
