import { withValue } from '../../../model/paths.js';
import type { Quirk } from './types.js';

/** A forced apply of `rules: []` would take everyone's access away until the controller fills them in again. */
export const aggregatedRules: Quirk = {
  name: 'aggregated rules belong to their controller',
  kinds: /^ClusterRole\.rbac\.authorization\.k8s\.io$/,
  adjust(body, { live, controllerOf }) {
    if (!body.aggregationRule || !live?.aggregationRule) return undefined;
    if (controllerOf(['rules'])) return { body: withValue(body, ['rules'], undefined) };
    return { body: withValue(body, ['rules'], live.rules ?? undefined), pinned: true };
  },
};
