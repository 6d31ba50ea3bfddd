import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CRDS } from '../../cluster/built-in.js';
import { hasCause } from '../../cluster/causes.js';
import { connect } from '../../cluster/connect.js';
import type { Answer, Client, Target, Write } from '../../cluster/types.js';
import type { Logger } from '../../log/logger.js';
import { withValue } from '../../model/paths.js';
import { DEFAULT_POLICY } from '../../model/policy.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { awaitHealthy, HealthCache } from '../../reconcile/index.js';
import { type Sandbox, startSandbox } from '../../sandbox/index.js';
import { sanitize, stripServerFields } from './sanitize.js';

const CACHE_LAG_MS = 5000;

/** Among a few copied objects, an admission policy would find neither its parameters nor the real user. */
const NO_POLICIES = ['--disable-admission-plugins=ValidatingAdmissionPolicy'];

export interface SandboxClusterOptions {
  log: Logger;
  signal?: AbortSignal;
  /** What it is doing, a line at a time. */
  onProgress?(text: string): void;
}

/** A throwaway API server that calls no webhook. Every object goes through `sanitize` before it is sent there. */
export class SandboxCluster {
  private readonly key = randomBytes(32);

  private constructor(
    readonly client: Client,
    readonly controlPlane: Sandbox,
    readonly stop: () => Promise<void>,
  ) {}

  static async start(
    nodePortRange: [number, number],
    { log, signal, onProgress }: SandboxClusterOptions,
    flags = NO_POLICIES,
  ): Promise<SandboxCluster> {
    const apiServerFlags = [`--service-node-port-range=${nodePortRange.join('-')}`, ...flags];
    const sandbox = await startSandbox({ isolated: true, apiServerFlags, signal, onProgress });
    try {
      const settings = {
        name: 'rehearsal',
        stateNamespace: '',
        nodePortRange,
        vars: {},
        kubeconfig: sandbox.kubeconfig,
      };
      const client = await connect(settings, { agent: 'rehearsal', log });
      return new SandboxCluster(client, sandbox, () => client.close().finally(sandbox.stop));
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  /** Copies a live object, with the same field managers. */
  async copy(target: Target, live: Resource): Promise<Resource> {
    const old = await this.client.get(target);
    const body = withValue(
      sanitize(stripServerFields(live), this.key),
      ['metadata', 'resourceVersion'],
      old?.metadata.resourceVersion,
    );
    await this.send({ verb: old ? 'update' : 'create', target, body });
    const managedFields = live.metadata.managedFields ?? [{}];
    return (await this.send({ verb: 'merge-patch', target, body: { metadata: { managedFields } } })).object;
  }

  /** Fits a write that was planned for the real cluster to the sandbox's copy. Undefined if there is nothing to delete. */
  async adapt(write: Write): Promise<Write | undefined> {
    if (write.verb === 'delete') {
      const uid = (await this.client.get(write.target))?.metadata.uid;
      // The sandbox has no garbage collector to finish any other kind of delete.
      return uid ? { ...write, uid, resourceVersion: undefined, propagation: 'Background' } : undefined;
    }
    if (write.verb === 'json-patch') return write;
    const withoutUid = withValue(write.body as Resource, ['metadata', 'uid'], undefined);
    const body = withValue(withoutUid, ['metadata', 'resourceVersion'], undefined);
    return { ...write, body: write.verb === 'merge-patch' ? body : sanitize(body, this.key) };
  }

  /** Retries while admission's cache has not yet seen a new PriorityClass or RuntimeClass. */
  async send(write: Write): Promise<Answer> {
    for (const deadline = Date.now() + CACHE_LAG_MS; ; await sleep(100)) {
      try {
        return await this.client.send(write);
      } catch (error) {
        const early = hasCause(error, 'missing-class');
        if (!early || Date.now() > deadline) throw error;
      }
    }
  }

  /** Waits until every CRD written so far is in force. The server handles them in order, so it waits for a new marker CRD. */
  async settleCrds(): Promise<void> {
    const group = `g${randomBytes(4).toString('hex')}.rehearsal.trueup.dev`;
    const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } };
    const spec = { group, scope: 'Cluster', names: { kind: 'Marker', plural: 'markers' }, versions: [version] };
    const target = { type: CRDS, namespace: '', name: `markers.${group}` };
    const body = { apiVersion: 'apiextensions.k8s.io/v1', kind: CRDS.kind, metadata: { name: target.name }, spec };
    await this.send({ verb: 'create', target, body });
    // All the apps share the sandbox, so no one app's timeout applies.
    const { timeoutMs } = DEFAULT_POLICY;
    const { health } = await awaitHealthy(this.client, [target], { cache: new HealthCache(), timeoutMs });
    if (health !== 'healthy')
      throw new TrueupError('sandbox', "the rehearsal's server did not take up its CRDs in time");
  }
}
