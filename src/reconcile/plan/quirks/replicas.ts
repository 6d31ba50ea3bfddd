import { at } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { Quirk } from './types.js';

const REPLICAS = ['spec', 'replicas'];

export const autoscaledReplicas: Quirk = {
  name: 'an autoscaler decides the replicas',
  kinds: /./,
  async adjust(body, { live, isOurs, controllerOf, isAutoscaled }) {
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
    if (!controller || wanted === 0 || !(await isAutoscaled())) return undefined;
    return {
      body: withValue(body, REPLICAS, undefined),
      warning: 'spec.replicas in git is not applied, because an autoscaler sets it. Remove it from git',
    };
  },
};
