import type { Discovery } from '../../../cluster/types.js';
import { TrueupError } from '../../../model/problem.js';
import { groupKind } from '../../../model/resource.js';
import { failed } from '../change.js';
import { CRD, crdNameOf, typesDefinedBy } from '../kinds.js';
import type { PlannedChange } from '../types.js';

/** The server stores a CRD whose kind another one has, and then never serves it. */
export function checkCrdNames(changes: PlannedChange[], discovery: Discovery): PlannedChange[] {
  const crds = changes.filter(({ target }) => groupKind(target.type) === CRD);
  const leaving = crds.filter(({ change }) => change.action === 'delete').map(({ target }) => target.name);
  const taken = discovery.types.filter((type) => crds.length > 0 && !leaving.includes(crdNameOf(type)));
  return changes.map((planned) => {
    const [type] = planned.item && crds.includes(planned) ? typesDefinedBy(planned.item.resource) : [];
    if (!type || planned.change.error) return planned;
    const rival = taken.find((other) => groupKind(other) === groupKind(type) && other.plural !== type.plural);
    taken.push(type);
    if (!rival) return planned;
    return failed(planned, new TrueupError('invalid', `the kind ${type.kind} is taken by ${crdNameOf(rival)}`));
  });
}
