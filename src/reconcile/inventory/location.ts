import { hash } from 'node:crypto';
import { CONFIG_MAPS } from '../../cluster/built-in.js';
import type { Target } from '../../cluster/types.js';
import { TrueupError } from '../../model/problem.js';
import type { Identity, Metadata } from '../../model/resource.js';

/** Where an installation keeps its state on one cluster. */
export interface StateLocation {
  instance: string;
  namespace: string;
}

/** On inventories and holds, with the instance as its value. */
export const STATE_LABEL = 'trueup.dev/state';
/** On shards, with the inventory's name as its value. */
export const SHARD_LABEL = 'trueup.dev/shard-of';

/** Readable, yet a valid label value and unique whatever the app is called. */
export function inventoryName({ instance }: StateLocation, app: string): string {
  const slug = app
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 36);
  return `trueup-app-${slug}-${hash('sha256', `${instance}\n${app}`).slice(0, 12)}`;
}

function instanceName({ instance }: StateLocation, what: string): string {
  return `trueup-${what}-${hash('sha256', instance).slice(0, 12)}`;
}

export const holdsName = (location: StateLocation): string => instanceName(location, 'holds');
export const signOutsName = (location: StateLocation): string => instanceName(location, 'sign-outs');
export const keyName = (location: StateLocation): string => instanceName(location, 'key');

/** The Secret with what an app's chart generated. Its name fits `isStateName`, as an inventory's does. */
export function memoryName(location: StateLocation, app: string): string {
  return inventoryName(location, `release ${app}`);
}

export function isStateObject(location: StateLocation, { group, namespace, name }: Identity): boolean {
  return group === '' && namespace === location.namespace && isStateName(name);
}

/** Whether a name in the state namespace is kept for trueup's own objects. */
export function isStateName(name: string): boolean {
  return /^trueup-(app-.*|holds|key|sign-outs)-[0-9a-f]{12}$/.test(name);
}

export function configMapAt({ namespace }: StateLocation, name: string): Target {
  return { type: CONFIG_MAPS, namespace, name };
}

export function stateMetadata({ instance, namespace }: StateLocation, name: string): Metadata {
  return { name, namespace, labels: { [STATE_LABEL]: instance } };
}

/** Reads one of our stored documents. Damage is an error, never an empty value. */
export function openStored<T>(text: string | undefined, what: string, newestVersion: number): T {
  let stored: { version?: unknown } | null = null;
  try {
    stored = JSON.parse(text ?? '');
  } catch {
    // Reported below.
  }
  if (typeof stored?.version !== 'number') {
    throw new TrueupError('state-damaged', `${what} is damaged. Restore it, or delete it to start afresh.`);
  }
  if (stored.version > newestVersion) {
    throw new TrueupError(
      'state-too-new',
      `${what} has format version ${stored.version}, and this trueup reads up to ${newestVersion}. Upgrade trueup.`,
    );
  }
  return stored as T;
}
