import { numberAt } from '../../../model/json.js';
import type { Quirk } from './types.js';

/** Making it anew would run it again after every TTL, for ever. */
export const finishedJob: Quirk = {
  name: 'a Job that its TTL removed stays gone',
  kinds: /^Job\.batch$/,
  expires: (job) => numberAt(job, 'spec', 'ttlSecondsAfterFinished') !== undefined,
};
