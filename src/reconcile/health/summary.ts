import type { Target } from '../../cluster/types.js';
import type { Health } from '../../model/outcome.js';
import { describe } from '../../model/resource.js';
import { targetKey } from './read.js';
import { HEALTHY, type Verdict } from './verdict.js';

const WORST_FIRST: Health[] = ['failed', 'unknown', 'progressing', 'paused'];

/** The worst verdict, with a reason that names its object. */
export function summarize(targets: Target[], verdicts: ReadonlyMap<string, Verdict>): Verdict & { pending: Target[] } {
  const verdictOf = (target: Target): Verdict =>
    verdicts.get(targetKey(target)) ?? { health: 'unknown', reason: 'it has not been read' };
  const pending = targets.filter((target) => verdictOf(target).health !== 'healthy');
  for (const health of WORST_FIRST) {
    const alike = pending.filter((target) => verdictOf(target).health === health);
    const worst = alike.find((target) => verdictOf(target).stuck) ?? alike[0];
    if (!worst) continue;
    const { type, namespace, name } = worst;
    const object = describe({ kind: type.kind, namespace: type.namespaced ? namespace : '', name });
    const others = pending.length > 1 ? ` (and ${pending.length - 1} more not healthy)` : '';
    return { health, reason: `${object}: ${verdictOf(worst).reason}${others}`, pending };
  }
  return { ...HEALTHY, pending };
}
