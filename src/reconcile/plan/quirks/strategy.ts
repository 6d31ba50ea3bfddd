import { at, stringAt } from '../../../model/json.js';
import type { Quirk } from './types.js';

/** The server defaulted `rollingUpdate`, so nobody owns it and no apply can remove it; beside another type it is invalid. */
export const strategyChange: Quirk = {
  name: 'leaving RollingUpdate takes a patch first',
  kinds: /^(Deployment|StatefulSet)\.apps$/,
  helper(body, live) {
    const field = body.kind === 'Deployment' ? 'strategy' : 'updateStrategy';
    const type = stringAt(body, 'spec', field, 'type');
    const leaves =
      type &&
      type !== 'RollingUpdate' &&
      at(live, 'spec', field, 'rollingUpdate') &&
      !at(body, 'spec', field, 'rollingUpdate');
    if (!leaves) return undefined;
    return {
      patch: { spec: { [field]: { type, rollingUpdate: null } } },
      note: `A patch switches the strategy to ${type} first.`,
    };
  },
};
