import type { Target } from '../../cluster/types.js';
import type { Identity } from '../../model/resource.js';

/** An object with all that its URL needs, so that it can be reached without discovery. */
export interface ObjectAddress extends Identity {
  version: string;
  plural: string;
}

export function targetOf({ group, version, kind, plural, namespace, name }: ObjectAddress): Target {
  return { type: { group, version, kind, plural, namespaced: namespace !== '' }, namespace, name };
}
