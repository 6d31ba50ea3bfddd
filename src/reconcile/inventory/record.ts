import type { Origin } from '../../model/app.js';
import type { AppState, HistoryEntry, PinnedRevision, Revisions } from '../../model/outcome.js';
import type { HealthCheck } from '../../model/policy.js';
import type { Problem } from '../../model/problem.js';
import type { ReleaseRecord } from '../../model/release.js';
import type { Identity } from '../../model/resource.js';

/** A workload that must restart because data that it uses has changed. */
export interface Restart extends Identity {
  version: string;
  plural: string;
  /** Goes into the pod template. The same token twice restarts once. */
  token: string;
  because: string;
}

export type HookEvent = 'install' | 'upgrade' | 'uninstall';

export const RECORD_VERSION = 2;

/** All that the cluster stores about an app, apart from the list of its objects. */
export interface AppRecord {
  app: string;
  integration: string;
  origin: Origin;
  /** The name under which the config that last wrote it knows this cluster. Format 1 lacks it. */
  cluster?: string;
  /** When it was last taken over from another repository. Older history names that repository's commits. */
  movedAt?: string;
  /** The identity that its objects are written with, kept for when the app has left the config. */
  serviceAccount?: string;
  admin?: boolean;
  /** Kept for `status`, which does not read git. */
  healthChecks?: HealthCheck[];
  /** What in git suspended it when a sync last looked. Only for `status`. */
  suspendedBy?: string;
  /** The kubeconfig context's namespace at the app's first sync. */
  contextNamespace?: string;
  /** Rises whenever the entries or their objects may have changed. */
  serial: number;
  /** The last holder of the lock that stored its result. */
  writer?: string;
  /** The commit of the last sync that changed something or failed. */
  revision: string;
  /** `revision` with its pins, as the wanted one, beside the delivered and the last healthy one. */
  revisions: Revisions;
  state: AppState;
  errors: Problem[];
  /** The input key of the last sync, if that delivered every object. */
  inputKey?: string;
  /** A hash of the policy under which the fingerprints were taken. */
  rulesKey?: string;
  /** Present if the same inputs and fingerprints mean that there is nothing to do. Holds the warnings to repeat. */
  settled?: { warnings: Problem[] };
  /** Whether a sync ever ran to its end. */
  installed?: boolean;
  /** A sync began and did not end, so its hooks are still owed. */
  hooksOwed?: HookEvent;
  /** The commits at which that sync has been tried, and the input that they all give the app. */
  hooksTried?: { inputKey: string; revisions: string[] };
  /** How often each hook or Job has run in vain for these inputs. */
  failedRuns?: { inputs: string; counts: Record<string, number> };
  /** The revisions that were healthy before `revisions.healthy`, newest first. */
  healthyBefore?: PinnedRevision[];
  /** The name of the Secret that holds its delete hooks. */
  deleteHooks?: string;
  /** The digest of the plan that waits for approval. */
  awaitedPlan?: string;
  /** The approval that a sync last used. Until that sync has ended well, `scope` says what may still go out under it. */
  approved?: { id: string; scope?: string };
  /** The app's `soak`. Only then is `lastBreak` kept. */
  soakMs?: number;
  /** Other apps take commits from it by promotion. Then `lastBreak` is kept too. */
  publishes?: true;
  /** The commits that were healthy in its earlier deliveries, and for how long. Newest first. */
  published?: { commit: string; healthyMs: number }[];
  /** When the last healthy revision was last seen not to be so. There is no `until` while that lasts. */
  lastBreak?: { from: string; until?: string };
  /** While it is blocked by an earlier stage's soak: when that ends. */
  soakUntil?: string;
  restartsOwed?: Restart[];
  /** For a chart: the revision that was last begun. */
  release?: ReleaseRecord;
  /** Newest first. */
  history: HistoryEntry[];
}

/** Format 1 had no `revisions`. */
export type StoredRecord = Omit<AppRecord, 'revisions'> & { revisions?: Revisions };

/**
 * Reads a record of any format as the current one. Format 1 stored no pins and no health, so those stay unknown. It is
 * rewritten only when a sync next has something to record.
 */
export function migrateRecord(record: StoredRecord): AppRecord {
  const { revision, state, history = [], revisions } = record;
  if (revisions) return { ...record, revisions };
  const unpinned = (commit: string | undefined): PinnedRevision | undefined =>
    commit ? { revision: commit, pins: [], time: history.find((entry) => entry.revision === commit)?.time } : undefined;
  // `annotate` and `openshift-resources-annotate` join the history, and deliver nothing.
  const lastSuccess = history.find(({ ok, by }) => ok && !by.endsWith('annotate'));
  const delivered = state === 'synced' ? revision : lastSuccess?.revision;
  return { ...record, revisions: { wanted: unpinned(revision), delivered: unpinned(delivered) } };
}
