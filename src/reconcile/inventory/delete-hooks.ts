import type { Reader } from '../../cluster/types.js';
import type { Desired } from '../../model/app.js';
import type { HelmPolicy } from '../../model/policy.js';
import { TrueupError } from '../../model/problem.js';
import { createState, type Send } from './create.js';
import type { StateLocation } from './location.js';
import { packSecret, type SecretFormat, secretAt, unpackSecret } from './state-secret.js';

export const DELETE_HOOKS_FORMAT: SecretFormat = { key: 'hooks.json.gz', version: 1 };

/**
 * An app's delete hooks as they were last rendered. They run when the app has left the config and can no longer be
 * rendered, so the cluster keeps them, in a Secret because they may hold secrets.
 */
export interface DeleteHooks {
  /** Of the Secret. It ends in a digest of the rest, so a Secret is never rewritten. */
  name: string;
  resources: Desired[];
  timeoutMs: number;
  hookRules?: HelmPolicy['hookRules'];
}

export async function storeDeleteHooks(send: Send, location: StateLocation, hooks: DeleteHooks): Promise<void> {
  await createState(send, {
    ...packSecret(secretAt(location, hooks.name), DELETE_HOOKS_FORMAT, hooks),
    immutable: true,
  });
}

export async function readDeleteHooks(reader: Reader, location: StateLocation, name: string): Promise<DeleteHooks> {
  const secret = await reader.get(secretAt(location, name));
  if (secret) return unpackSecret(secret, DELETE_HOOKS_FORMAT);
  throw new TrueupError(
    'state-damaged',
    `Secret ${location.namespace}/${name}, which held the app's delete hooks, is missing. Restore it, or uninstall with --skip-hooks.`,
  );
}
