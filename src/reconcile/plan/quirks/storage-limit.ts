import { serialize } from '../../../manifest/json.js';
import { TrueupError } from '../../../model/problem.js';
import type { Resource } from '../../../model/resource.js';
import type { Quirk } from './types.js';

const ETCD_LIMIT = 1.5 * 1024 * 1024;

const isOverLimit = (resource: Resource): boolean => Buffer.byteLength(serialize(resource)) > ETCD_LIMIT;

/** A dry run never reaches etcd. Only CRDs and custom resources get this big: other kinds have limits of their own. */
export const storageLimit: Quirk = {
  name: 'etcd refuses what is too large',
  kinds: /\..*\./,
  adjust(body, { live }) {
    // A live object that is as large proves that the limit was raised.
    if (!isOverLimit(body) || (live && isOverLimit(live))) return undefined;
    throw new TrueupError('invalid', 'it is too large: etcd stores at most 1.5 MiB for an object');
  },
};
