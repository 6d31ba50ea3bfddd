import { PODS } from '../../../cluster/built-in.js';
import { hasCause } from '../../../cluster/causes.js';
import { type ApiError, hasStatus, type Previewer } from '../../../cluster/types.js';
import { stringAt } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import { concernsObject } from '../change.js';

type Trial =
  | { verdict: 'admitted' | 'no-right' }
  /** The server could not say, as when a webhook takes no dry runs. */
  | { verdict: 'unknown'; error: Error }
  | { verdict: 'refused'; error: ApiError };

/** Asks the server whether it would admit a Pod. */
export async function tryPod(previewer: Previewer, body: Resource): Promise<Trial> {
  try {
    const target = { type: PODS, namespace: body.metadata.namespace ?? '', name: '' };
    await previewer.dryRun({ verb: 'create', target, body });
    return { verdict: 'admitted' };
  } catch (error) {
    if (!concernsObject(error)) throw error;
    if (hasCause(error, 'rbac-denied')) return { verdict: 'no-right' };
    const refused = hasStatus(error, 403, 422) || hasCause(error, 'webhook-denied', 'policy-denied');
    // The cluster makes the default account a moment after the namespace.
    const early =
      hasCause(error, 'quota-not-ready') || (hasCause(error, 'missing-service-account') && usesDefaultAccount(body));
    return refused && !early ? { verdict: 'refused', error: error as ApiError } : { verdict: 'unknown', error };
  }
}

/** The refusal in words, without the name that the server made up for the Pod. */
export function podsRefused({ message }: ApiError): string {
  return `its Pods would be refused: ${message.replace(/^(pods|Pod) "[^"]*" is (forbidden|invalid): /, '')}`;
}

function usesDefaultAccount(pod: Resource): boolean {
  return (stringAt(pod, 'spec', 'serviceAccountName') || 'default') === 'default';
}
