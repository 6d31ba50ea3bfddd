import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../cluster/connect.js';
import { type Answer, type Client, hasStatus, type Target, type Write } from '../../cluster/types.js';
import type { Logger } from '../../log/logger.js';
import { withValue } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { awaitHealthy, CRDS } from '../../reconcile/index.js';
import { startSandbox } from '../../sandbox/index.js';
import { propFor, unborn } from './props.js';

const LAG_MS = 5000;

export interface StageOptions {
  log: Logger;
  signal?: AbortSignal;
  /** What it is doing, a line at a time. */
  onProgress?(text: string): void;
}

/** A throwaway server that can call nothing. Every object reaches it through `propFor`. */
export class Stage {
  private readonly key = randomBytes(32);

  private constructor(
    readonly client: Client,
    readonly stop: () => Promise<void>,
  ) {}

  static async start(nodePortRange: [number, number], { log, signal, onProgress }: StageOptions): Promise<Stage> {
    const apiServerFlags = [
      `--service-node-port-range=${nodePortRange.join('-')}`,
      // A policy of the plan would find neither its parameters nor the user that it expects.
      '--disable-admission-plugins=ValidatingAdmissionPolicy',
    ];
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
      return new Stage(client, () => client.close().finally(sandbox.stop));
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  /** Makes a twin of a live object, with the same field managers. */
  async seed(target: Target, live: Resource): Promise<Resource> {
    const old = await this.client.get(target);
    const body = withValue(
      propFor(unborn(live), this.key),
      ['metadata', 'resourceVersion'],
      old?.metadata.resourceVersion,
    );
    await this.send({ verb: old ? 'update' : 'create', target, body });
    const managedFields = live.metadata.managedFields ?? [{}];
    return (await this.send({ verb: 'merge-patch', target, body: { metadata: { managedFields } } })).object;
  }

  /** A write for the real cluster, with its preconditions bound to the twin. Undefined when there is nothing to do. */
  async adapt(write: Write): Promise<Write | undefined> {
    if (write.verb === 'delete') {
      const uid = (await this.client.get(write.target))?.metadata.uid;
      return uid ? { ...write, uid, resourceVersion: undefined } : undefined;
    }
    if (write.verb === 'json-patch') return write;
    const free = withValue(write.body as Resource, ['metadata', 'uid'], undefined);
    const body = withValue(free, ['metadata', 'resourceVersion'], undefined);
    return { ...write, body: write.verb === 'merge-patch' ? body : propFor(body, this.key) };
  }

  /** The server's own caches lag behind a new class. */
  async send(write: Write): Promise<Answer> {
    for (const deadline = Date.now() + LAG_MS; ; await sleep(100)) {
      try {
        return await this.client.send(write);
      } catch (error) {
        const early = hasStatus(error, 403) && /Class .*found/.test(error.message);
        if (!early || Date.now() > deadline) throw error;
      }
    }
  }

  /** Waits until every CRD written so far is in force. The server hears of them in order, so a new one marks the end. */
  async settleCrds(): Promise<void> {
    const group = `g${randomBytes(4).toString('hex')}.rehearsal.trueup.dev`;
    const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } };
    const spec = { group, scope: 'Cluster', names: { kind: 'Marker', plural: 'markers' }, versions: [version] };
    const target = { type: CRDS, namespace: '', name: `markers.${group}` };
    const body = { apiVersion: 'apiextensions.k8s.io/v1', kind: CRDS.kind, metadata: { name: target.name }, spec };
    await this.send({ verb: 'create', target, body });
    const { health } = await awaitHealthy(this.client, [target], { timeoutMs: 60_000 });
    if (health !== 'healthy')
      throw new TrueupError('sandbox', "the rehearsal's server did not take up its CRDs in time");
  }
}
