import { remember } from '../../model/memo.js';
import { ifValid } from './data/fault.js';
import type { Data } from './data/load.js';
import type { Namespace, TokenCopy } from './data/schemas.js';

/** The namespace's own and shared `openshiftServiceAccountTokens`. */
export function tokenCopiesIn(namespace: Namespace): TokenCopy[] {
  return [namespace, ...namespace.sharedResources].flatMap((file) => file.openshiftServiceAccountTokens);
}

/** For each namespace, the service accounts whose tokens are asked for. A broken request fails only the app that makes it. */
export function findLentAccounts({ namespaces }: Data): Map<Namespace, Set<string>> {
  const lent = new Map<Namespace, Set<string>>();
  for (const borrower of namespaces) {
    ifValid(() => {
      for (const { namespace, serviceAccountName } of borrower.delete ? [] : tokenCopiesIn(borrower))
        remember(lent, namespace, () => new Set<string>()).add(serviceAccountName);
    });
  }
  return lent;
}
