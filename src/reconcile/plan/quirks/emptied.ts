import type { JsonObject } from '../../../model/json.js';
import { mergePatchBetween, withValue } from '../../../model/paths.js';
import { identityOf } from '../../../model/resource.js';
import { isCustom } from '../../health/assess.js';
import { hollow } from '../field-set.js';
import type { Quirk } from './types.js';

/**
 * An apply that removes the last entry of a map or list leaves null in its place. A built-in kind reads that as empty,
 * but a custom resource's schema refuses it, or it is stored.
 */
export const emptiedContainer: Quirk = {
  name: 'emptying a map or list of a custom resource takes a patch first',
  kinds: /\./,
  helper(body, live, { ours, others }) {
    if (!isCustom(identityOf(body))) return undefined;
    const content = withValue(live, ['metadata'], undefined);
    const patch = mergePatchBetween(content, hollow(content, ours, others, body) as JsonObject);
    return Object.keys(patch).length > 0 ? { patch, note: 'A patch first clears what becomes empty.' } : undefined;
  },
};
