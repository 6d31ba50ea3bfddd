import type { Settings } from '../../config/settings.js';
import { groupBy } from '../../model/memo.js';
import { placeOf } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { itemsOf } from '../../reconcile/index.js';
import { locatorsAmong } from '../../sync/offline-locator.js';
import type { Rendered } from './offline.js';

function isEmpty({ app, resources, errors }: Rendered): boolean {
  // An integration's app is often empty: there is one for each namespace, whatever that holds.
  return app.integration === 'manifests' && !app.policy.allowEmpty && resources.length + errors.length === 0;
}

/** Adds what the planner finds before it asks a cluster, and the objects that two apps want. */
export function checked(apps: Rendered[], { instance, clusters }: Settings): Rendered[] {
  const locatorFor = locatorsAmong(apps.flatMap(({ resources }) => resources));
  const claims = [];
  const results: Rendered[] = [];
  for (const rendered of apps) {
    const { app } = rendered;
    const place = { instance, namespace: clusters.get(app.cluster)?.stateNamespace ?? '' };
    const { items, errors, warnings } = itemsOf({ ...app, ...rendered }, place, locatorFor(app.namespace), undefined);
    if (isEmpty(rendered)) errors.push({ code: 'empty', message: 'the app is empty: it renders to no objects' });
    const owner = {
      ...rendered,
      errors: [...rendered.errors, ...errors],
      warnings: [...rendered.warnings, ...warnings],
    };
    results.push(owner);
    // Several apps may each supply fields of a shared object.
    for (const item of items) if (!item.desired.sharedAs) claims.push({ owner, item });
  }
  for (const same of groupBy(claims, ({ owner, item }) => `${owner.app.cluster}\n${item.key}`).values()) {
    for (const { owner, item } of same) {
      const rival = same.find((claim) => claim.owner !== owner);
      if (!rival) continue;
      const message = `${describe(item.id)}: app ${rival.owner.app.name} wants it too, in ${placeOf(rival.item.desired)}`;
      owner.errors.push({ code: 'contested', message, source: placeOf(item.desired) });
    }
  }
  return results;
}
