import { OPTION } from '../../../model/marks.js';
import { KEEP_MARK_PATHS } from '../keep-marks.js';
import type { Quirk } from './types.js';

export const RESTART_MARK = 'trueup.dev/restarted-for';

export const notHandEdits: Quirk = {
  name: 'restarts, finalizers, status and protective marks are no drift',
  kinds: /./,
  keeps: [
    ['status'],
    ['metadata', 'finalizers'],
    ['metadata', 'ownerReferences'],
    ['metadata', 'annotations', OPTION.prune],
    ['metadata', 'annotations', OPTION.ignore],
    ...KEEP_MARK_PATHS,
    ['metadata', 'annotations', 'deployment.kubernetes.io/revision'],
    ['spec', 'restartAt'],
    ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'],
    ['spec', 'template', 'metadata', 'annotations', RESTART_MARK],
    // Reverting these would restart the pods as surely as setting them did.
    ['spec', 'template', 'metadata', 'annotations', 'recycle.time'],
  ],
};

// On an object older than its managedFields, one entry holds all that was ever bound or generated.

export const boundVolumes: Quirk = {
  name: 'a binding stays',
  kinds: /^PersistentVolume(Claim)?$/,
  keeps: [
    ['spec', 'volumeName'],
    ['spec', 'storageClassName'],
    ['spec', 'claimRef'],
    ...[
      'pv.kubernetes.io/bind-completed',
      'pv.kubernetes.io/bound-by-controller',
      'pv.kubernetes.io/provisioned-by',
      'volume.kubernetes.io/storage-provisioner',
      'volume.beta.kubernetes.io/storage-provisioner',
      'volume.kubernetes.io/selected-node',
    ].map((key) => ['metadata', 'annotations', key]),
  ],
};

export const generatedSelector: Quirk = {
  name: "a Job's generated selector stays",
  kinds: /^Job\.batch$/,
  keeps: [
    ['spec', 'selector'],
    ...['controller-uid', 'job-name']
      .flatMap((key) => [key, `batch.kubernetes.io/${key}`])
      .map((key) => ['spec', 'template', 'metadata', 'labels', key]),
  ],
};
