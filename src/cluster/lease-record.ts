import { numberAt, objectAt, stringAt } from '../model/json.js';
import { FIELD_MANAGER } from '../model/marks.js';
import type { Resource } from '../model/resource.js';
import { LEASES, NAMESPACES } from './built-in.js';
import { type Client, hasStatus, type Target } from './types.js';

export function leaseTarget(namespace: string, name: string): Target {
  return { type: LEASES, namespace, name };
}

export function holderOf(lease: Resource | undefined): string {
  return stringAt(lease, 'spec', 'holderIdentity') ?? '';
}

async function create(client: Client, target: Target, body: Resource): Promise<Resource> {
  return (await client.send({ verb: 'create', target, body, manager: FIELD_MANAGER })).object;
}

async function createWithNamespace(client: Client, target: Target, body: Resource): Promise<Resource> {
  try {
    return await create(client, target, body);
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
  const name = target.namespace;
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  await create(client, { type: NAMESPACES, namespace: '', name }, namespace).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  return create(client, target, body);
}

/** Sets or clears the holder. It fails with a conflict if the Lease has changed since it was read. */
export async function writeLease(
  client: Client,
  target: Target,
  lease: Resource | undefined,
  { holder, seconds }: { holder: string; seconds: number },
): Promise<Resource> {
  const now = new Date().toISOString().replace('Z', '000Z');
  const transitions = (numberAt(lease, 'spec', 'leaseTransitions') ?? -1) + 1;
  const taken = holder && holder !== holderOf(lease) ? { acquireTime: now, leaseTransitions: transitions } : {};
  const spec = {
    ...objectAt(lease, 'spec'),
    ...taken,
    holderIdentity: holder,
    leaseDurationSeconds: seconds,
    renewTime: now,
  };
  if (!lease) {
    const metadata = { name: target.name, namespace: target.namespace };
    return createWithNamespace(client, target, { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec });
  }
  return (await client.send({ verb: 'update', target, body: { ...lease, spec }, manager: FIELD_MANAGER })).object;
}
