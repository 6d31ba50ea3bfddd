import { groupKind } from '../../../model/resource.js';
import { aggregatedRules } from './aggregated-rules.js';
import { injectedCa } from './ca-bundle.js';
import { emptiedContainer } from './emptied.js';
import { exportedJob } from './exported-job.js';
import { exportedStatus } from './exported-status.js';
import { finishedJob } from './finished-job.js';
import { leavesHeadless } from './headless.js';
import { boundVolumes, generatedSelector, notHandEdits } from './kept-fields.js';
import { sharedPullSecrets } from './pull-secrets.js';
import { autoscaledReplicas, replacedReplicas } from './replicas.js';
import { secretData } from './secret-data.js';
import { serviceAccountAlias } from './service-account-alias.js';
import { renumberedPort } from './service-ports.js';
import { storageLimit } from './storage-limit.js';
import { strategyChange } from './strategy.js';
import type { Quirk } from './types.js';
import { blankVolumeName } from './unbound-claim.js';
import { issuedSecrets, issuedToken, scheduledPod } from './unrecorded.js';

/** All that the planner knows about single objects of particular kinds. */
const QUIRKS: Quirk[] = [
  exportedStatus,
  exportedJob,
  secretData,
  blankVolumeName,
  serviceAccountAlias,
  autoscaledReplicas,
  replacedReplicas,
  aggregatedRules,
  injectedCa,
  sharedPullSecrets,
  strategyChange,
  emptiedContainer,
  renumberedPort,
  leavesHeadless,
  storageLimit,
  notHandEdits,
  boundVolumes,
  generatedSelector,
  finishedJob,
  issuedToken,
  issuedSecrets,
  scheduledPod,
];

export function quirksOf(kind: { group: string; kind: string }): Quirk[] {
  const name = groupKind(kind);
  return QUIRKS.filter((quirk) => quirk.kinds.test(name));
}
