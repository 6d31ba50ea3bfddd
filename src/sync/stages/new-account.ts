// A preview cannot impersonate an account whose rights an earlier app of the same preview has yet to grant.
import type { App } from '../../model/app.js';
import { listAt, stringAt } from '../../model/json.js';
import type { Problem } from '../../model/problem.js';
import type { Item, PlannedChange } from '../../reconcile/index.js';

/**
 * A warning if the app is to be planned with trueup's own rights instead. That is so only for a new account, and for
 * objects in the namespaces where it is being bound, so that the diff shows nothing from anyone else's.
 */
export function newAccountWarning({ policy }: App, items: Item[], pending: PlannedChange[]): Problem | undefined {
  const account = policy.serviceAccount;
  const created = account ? pending.filter(({ change }) => change.action === 'create') : [];
  const isNew = created.some(
    ({ entry }) => entry.kind === 'ServiceAccount' && `${entry.namespace}/${entry.name}` === account,
  );
  const boundIn = created.flatMap(({ entry, item }) => {
    const binds = listAt(item?.resource, 'subjects').some(
      (subject) =>
        stringAt(subject, 'kind') === 'ServiceAccount' &&
        `${stringAt(subject, 'namespace') ?? entry.namespace}/${stringAt(subject, 'name')}` === account,
    );
    return binds && entry.group === 'rbac.authorization.k8s.io' ? entry.namespace : [];
  });
  if (!isNew || !(boundIn.includes('') || items.every(({ id }) => boundIn.includes(id.namespace)))) return undefined;
  const message = `The account ${account} does not exist yet, so its rights were not tried: this preview used trueup's own`;
  return { code: 'unjudged', message };
}
