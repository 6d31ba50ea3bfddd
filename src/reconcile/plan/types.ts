import type { Cause } from '../../cluster/causes.js';
import type { ApiType, Discovery, Previewer, Target, Write } from '../../cluster/types.js';
import type { App, Desired } from '../../model/app.js';
import type { Path } from '../../model/json.js';
import type { Change, Hold } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import type { Identity, Resource } from '../../model/resource.js';
import type { DeleteHooks } from '../inventory/delete-hooks.js';
import type { InventoryEntry } from '../inventory/entry.js';
import type { Inventory } from '../inventory/inventory.js';
import type { StateLocation } from '../inventory/location.js';
import type { HookEvent, Restart } from '../inventory/record.js';
import type { Observation } from '../observe/observe.js';
import type { AllocationTracker } from './allocations.js';
import type { Phase } from './hook-marks.js';
import type { Options } from './options.js';
import type { Validators } from './schema/index.js';

/** A desired object with its API type and namespace resolved, normalised, and without trueup's labels and annotations. Plans share it. */
export interface Item {
  readonly id: Identity;
  readonly key: string;
  readonly type: ApiType;
  readonly resource: Resource;
  readonly desired: Desired;
  readonly options: Options;
  readonly digest: string;
  /** The digest without generated values, which a preview and the sync after it each make for themselves. */
  readonly stableDigest: string;
  /** It was found to set only some fields of an object that somebody else made. */
  readonly patches?: true;
  /** The cluster lacks its kind, so `type` is a guess. This has the item for each scope, or why that scope is refused. */
  readonly unserved?: { error: Problem; namespaced: Item | Problem; clusterScoped: Item | Problem };
}

export interface Step {
  write: Write;
  /** Send it with the resourceVersion that the previous step returned. */
  rebind?: boolean;
}

/** Changes of equal rank run in parallel. */
export interface Rank {
  phase: Phase;
  wave: number;
  tier: number;
}

/** Why a request failed, as data. `change.error` says the same in words. */
export interface Failure {
  /** Absent when it was not the server that refused. */
  status?: number;
  causes: (Cause | { type: 'may-not-create'; inNewNamespace: boolean } | { type: 'unknown-kind' })[];
}

export interface PlannedChange {
  /** What users see. */
  change: Change;
  key: string;
  target: Target;
  rank: Rank;
  steps: Step[];
  /** What the inventory holds until the change has been made. */
  entry: InventoryEntry;
  /** Absent for an object that git no longer wants. */
  item?: Item;
  live?: Resource;
  /** What the object will be. */
  after?: Resource;
  /** Of a change that has no steps until it is applied: the body that its apply would have now. */
  body?: Body;
  /** It depends on earlier changes, which take time to come into force. So a refusal is retried. */
  deferred?: boolean;
  /** The fields in which `after` differs from `live`, trueup's own marks aside. One empty path: the whole object is new. */
  changedPaths?: Path[];
  /** Names the rules that only a rehearsal can check. The change has an `unjudgedNote` for each. */
  unjudgedRules?: string[];
  failure?: Failure;
  /** Of a deferred change: how it is refused before the earlier changes are made. */
  refusal?: Failure & { problem: Problem };
  /** Of a StatefulSet that is rolled back: the pods that have to be deleted before it will replace them. */
  stuckPods?: string[];
  /** A change that has to precede it is refused, so it will not be tried. */
  stuck?: true;
}

/** What checked a change, and what it could not check. */
export type Validation = Pick<Change, 'verified' | 'notes'> & Pick<PlannedChange, 'unjudgedRules'>;

/** The plan for one object. With neither `entry` nor `planned`, the inventory forgets it. */
export interface ObjectPlan {
  planned?: PlannedChange;
  /** Its inventory entry, when the object needs no change. */
  entry?: InventoryEntry;
  warnings?: Problem[];
  /** This depends on more than the app's input and the fingerprints, so the next pass must plan again. */
  unsettled?: boolean;
  /** It left git, and is not on the cluster either. */
  gone?: boolean;
}

/** What one app's plan is made from. */
export interface PlanInput {
  app: App;
  /** Hooks that never run together may have the same key. */
  items: Item[];
  /** The hooks that an uninstall would run. */
  deleteHooks: Item[];
  /** Objects of a kind that an earlier change may bring. Each has an error in `errors`, which stands if none does. */
  unserved: Item[];
  /** What `itemsOf` found wrong with the app's resources. */
  errors: Problem[];
  warnings: Problem[];
  inventory: Inventory;
  /** The metadata of the inventory's objects, as just listed. */
  observed: Observation;
  holds: Hold[];
  location: StateLocation;
  /** Changes that are planned and not yet made, of the apps that go first. */
  pending: PlannedChange[];
  /** Whether the digests of secrets were made with the cluster's own key, and so will be the same next time. */
  keyed: boolean;
  /** Dry-run every object, whatever its fingerprint says. */
  deep: boolean;
  /** Nobody will read the text of a new object, so its diff only says that there is one. */
  terse?: boolean;
}

/** What the planner may ask. None of it can change the cluster. */
export interface PlanDependencies {
  previewer: Previewer;
  discovery: Discovery;
  ownership: Ownership;
  allocations: AllocationTracker;
  /** The namespaces that this pass creates. */
  newNamespaces: {
    asPreviewed(input: ObjectInput, item: Item, live: Resource, result: ObjectPlan): Promise<ObjectPlan>;
  };
}

/** All that a sync of one app would do, as plain data. */
export interface Plan extends Pick<PlanInput, 'items' | 'inventory' | 'holds' | 'location' | 'keyed'> {
  app: Omit<App, 'spare'>;
  /** The app has a `spare` rule, so the file that an object came from decides whether it may be pruned. */
  prunesBySource: boolean;
  /** The input's pending changes, and this app's own to CRDs and namespaces. */
  pending: PlannedChange[];
  /** The address of the server that it was planned against. */
  server: string;
  /** The kubeconfig context's namespace. */
  defaultNamespace: string;
  nodePortRange: [number, number];
  /** In the order of execution. */
  changes: PlannedChange[];
  /** The inventory entries of the objects that no change touches. */
  entries: InventoryEntry[];
  unchanged: number;
  restarts: { restart: Restart; change: Change }[];
  hookEvent?: HookEvent;
  /** What to store for the day that the app is uninstalled. */
  deleteHooks?: DeleteHooks;
  /** The stored delete hooks stay as they are: the rendering is incomplete, or the uninstall needs another pass. */
  keepsDeleteHooks: boolean;
  errors: Problem[];
  warnings: Problem[];
  /** The warnings that will still hold once it has run; absent when the next pass must plan again. */
  settled?: { warnings: Problem[] };
}

/** What the other apps on the cluster hold and want. */
export interface Ownership {
  /** Those in this pass that want the object too. */
  rivals(key: string): string[];
  /** Those whose inventories list it. `named`, whom its marks name, is looked up afresh if need be. */
  holders(key: string, named?: string): Promise<{ app: string; entry: InventoryEntry }[]>;
  hasInventory(app: string): Promise<boolean>;
  /** Why an app does not hand the object over, as words to follow its name. Undefined when it does. */
  withholds(app: string, key: string): Promise<string | undefined>;
  /** A configured app that wants it. */
  nextOwner(id: Identity): Promise<string | undefined>;
  /** An app that might want it, and cannot be asked. One that could not be listed has no name. */
  possibleHeir(id: Identity): Promise<{ name?: string } | undefined>;
  /** One that has an entry which passes the test. */
  occupant(test: (entry: InventoryEntry) => boolean): Promise<string | undefined>;
}

export interface Body {
  body: Resource;
  /** It holds live values, so it carries the live resourceVersion as a precondition. */
  pinned: boolean;
  /** Patterns for what `ignore` leaves alone. */
  ignored: Path[];
  notes: string[];
  warnings: Problem[];
}

/** Changes that come first and that the server has not seen. A dry run cannot take a new namespace or CRD into account. */
export interface PendingChanges {
  byKey: ReadonlyMap<string, PlannedChange>;
  /** Compiled schemas of the CRDs among them. */
  validators: Validators;
}

export interface AppAutoscalers {
  /** What the app's own autoscalers target. */
  targets: Set<string>;
  /** By namespace, the keys of the autoscalers that git has dropped or changed. Their live targets no longer count. */
  ending: Map<string, Set<string>>;
}

/** The part of the input that planning one object draws on, with two lookups that are built once for each plan. */
export interface ObjectInput extends Pick<PlanInput, 'app' | 'items' | 'inventory' | 'holds' | 'location' | 'terse'> {
  pending: PendingChanges;
  autoscalers: AppAutoscalers;
}
