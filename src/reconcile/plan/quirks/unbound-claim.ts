import { at } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { Quirk } from './types.js';

/** Once the claim is bound, applying the blank again would try to unbind it. A blank storageClassName has a meaning, and stays. */
export const blankVolumeName: Quirk = {
  name: 'a blank volumeName is none',
  kinds: /^PersistentVolumeClaim$/,
  normalise: (claim) => (at(claim, 'spec', 'volumeName') ? claim : withValue(claim, ['spec', 'volumeName'], undefined)),
};
