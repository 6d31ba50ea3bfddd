// All that other folders may use of reconcile/.
export { applyPlan, type Execution, healthProblem, INTERRUPTED, intendedEntries } from './apply/apply.js';
export type { HealthVerdict } from './apply/types.js';
export { assess, assessHook, hasHealth, isCustom } from './health/assess.js';
export { HealthCache, type JobResults } from './health/cache.js';
export { checkHealth } from './health/check.js';
export { awaitHealthy } from './health/wait.js';
export { type ActionsChange, openActions, updateActions } from './inventory/actions.js';
export type { InventoryConfigMap } from './inventory/config-map.js';
export { readDeleteHooks, storeDeleteHooks } from './inventory/delete-hooks.js';
export { type InventoryEntry, isWanted, matchesFingerprint, targetOf } from './inventory/entry.js';
export { FingerprintCache } from './inventory/fingerprint-cache.js';
export { HoldMemory } from './inventory/hold-memory.js';
export { parseHolder } from './inventory/holder.js';
export { describeHold, holdsOn, suspensionIn, updateHolds } from './inventory/holds.js';
export { type Inventory, readInventory, sameInput } from './inventory/inventory.js';
export { type DigestKey, readKey, storeKey } from './inventory/key.js';
export {
  holdsName,
  inventoryName,
  isStateName,
  isStateObject,
  memoryName,
  type StateLocation,
} from './inventory/location.js';
export { type Lock, takeLock } from './inventory/lock.js';
export type { AppRecord, Restart } from './inventory/record.js';
export { readMemory, storeMemory } from './inventory/release-memory.js';
export { mergeSignOuts, readSignOuts, type SignOuts, unexpired } from './inventory/sign-outs.js';
export { listStateEverywhere, type State, StateStore } from './inventory/state.js';
export { deleteStateSecret } from './inventory/state-secret.js';
export { deleteInventory, previewInventory, writeInventory } from './inventory/writer.js';
export { createMarkedFinder, type MarkedFinder } from './observe/marked.js';
export {
  isHandEdit,
  type MetadataLister,
  metadataLister,
  type ObservedMetadata,
  observeMetadata,
} from './observe/metadata.js';
export { createObserver, type Observation, type Observer } from './observe/observe.js';
export { inParallel } from './parallel.js';
export { AllocationTracker } from './plan/allocations.js';
export { applyOf, concernsObject, problemWith, startingObject, unjudgedNote } from './plan/change.js';
export { quantity } from './plan/checks/quantity.js';
export { add as addUsage, claimUsage, podUsage, type Usage, usageOf } from './plan/checks/usage.js';
export { comparable, diffOf } from './plan/diff.js';
export { dryRunUpdate } from './plan/dry-run-update.js';
export { childSet, type FieldSet, isEmpty } from './plan/field-set.js';
export { likeRevisions } from './plan/hook.js';
export { PRUNE_DELAYS } from './plan/hook-runs.js';
export { type DigestCache, isAllowed, itemsOf, needsDigestKey } from './plan/items.js';
export { CRD, convertsByWebhook, crdNameOf, holdsData, isFoundation, typesDefinedBy } from './plan/kinds.js';
export { createLocator, type Locator } from './plan/locate.js';
export { planMarking } from './plan/marking.js';
export { masked, touchesSecrets } from './plan/mask.js';
export { NewNamespaces } from './plan/new-namespaces.js';
export { contestWith } from './plan/object.js';
export { markedApp, namesOf } from './plan/ownership.js';
export { incomingCrd, indexPending } from './plan/pending.js';
export { planApp } from './plan/plan.js';
export { podOf, presentPods, templateOf } from './plan/pods/template.js';
export { podsRefused, tryPod } from './plan/pods/trial.js';
export { strayWarning } from './plan/prune.js';
export { restartWrite } from './plan/restarts.js';
export type { Item, Ownership, Plan, PlanDependencies, PlannedChange } from './plan/types.js';
