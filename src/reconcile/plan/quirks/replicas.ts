import { at, numberAt } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { Quirk } from './types.js';

const REPLICAS = ['spec', 'replicas'];
const NOT_APPLIED = 'spec.replicas in git is not applied, because an autoscaler sets it. Remove it from git';

export const autoscaledReplicas: Quirk = {
  name: 'an autoscaler decides the replicas',
  kinds: /./,
  async adjust(body, { live, isOurs, controllerOf, isHandEdited, isAutoscaled, autoscaledCount }) {
    const [wanted, current] = [at(body, ...REPLICAS) ?? undefined, at(live, ...REPLICAS)];
    if (current === undefined || wanted === current) return undefined;
    const controller = controllerOf(REPLICAS);
    if (wanted === undefined) {
      // A removed count falls to 1, and the autoscaler would have to climb back from there.
      if (controller || !isOurs(REPLICAS) || !(await isAutoscaled())) return undefined;
      return {
        body: withValue(body, REPLICAS, current),
        pinned: true,
        note: `Replicas stay at ${current} until the autoscaler takes over.`,
      };
    }
    // Zero is how one switches an autoscaler off.
    if (wanted === 0 || !(await isAutoscaled())) return undefined;
    if (controller) return { body: withValue(body, REPLICAS, undefined), warning: NOT_APPLIED };
    if (typeof wanted !== 'number' || typeof current !== 'number') return undefined;
    // A person or git set the count last. An edit by hand is drift, but only the autoscaler knows how few will do.
    const held = await autoscaledCount();
    const count = current > wanted && !(held > 0 && isHandEdited(REPLICAS)) ? current : Math.max(wanted, held);
    return count === wanted
      ? undefined
      : { body: withValue(body, REPLICAS, count), pinned: true, warning: NOT_APPLIED };
  },
};

export const replacedReplicas: Quirk = {
  name: "a replacement keeps the autoscaler's count",
  kinds: /./,
  async adjust(body, { replaced, isAutoscaled }) {
    const [wanted, current] = [numberAt(body, ...REPLICAS), numberAt(replaced, ...REPLICAS)];
    if (current === undefined || current <= (wanted ?? 1) || wanted === 0) return undefined;
    return (await isAutoscaled()) ? { body: withValue(body, REPLICAS, current) } : undefined;
  },
};
