import { at } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { Quirk } from './types.js';

const UID_LABELS = ['controller-uid', 'batch.kubernetes.io/controller-uid'];

/** The server wrote the old Job's uid into these, and refuses them on any other. */
export const exportedJob: Quirk = {
  name: "an exported Job's generated selector is dropped",
  kinds: /^Job\.batch$/,
  normalise(job) {
    const generated = UID_LABELS.some((label) => at(job, 'spec', 'selector', 'matchLabels', label));
    if (!generated || at(job, 'spec', 'manualSelector') === true) return job;
    const labels = UID_LABELS.flatMap((label) => [
      ['metadata', 'labels', label],
      ['spec', 'template', 'metadata', 'labels', label],
    ]);
    return [['spec', 'selector'], ...labels].reduce((result, path) => withValue(result, path, undefined), job);
  },
};
