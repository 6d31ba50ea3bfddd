import type { ApiType, Discovery, Previewer, Target, Write } from '../../cluster/types.js';
import type { App, Desired } from '../../model/app.js';
import type { Path } from '../../model/json.js';
import type { Change, Hold } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import type { Identity, Resource } from '../../model/resource.js';
import type { InventoryEntry } from '../inventory/entry.js';
import type { Inventory } from '../inventory/inventory.js';
import type { StateLocation } from '../inventory/location.js';
import type { Restart } from '../inventory/record.js';
import type { Observation } from '../observe/observe.js';
import type { AllocationTracker } from './across/ledger.js';
import type { Body } from './body.js';
import type { Options } from './options.js';

/** A desired object, placed and normalised, without our marks. */
export interface Item {
  id: Identity;
  key: string;
  type: ApiType;
  resource: Resource;
  desired: Desired;
  options: Options;
  digest: string;
}

export interface Step {
  write: Write;
  /** Its resourceVersion is that which the step before it answers with. */
  rebind?: boolean;
}

export type Phase = 'pre-sync' | 'sync' | 'post-sync' | 'prune' | 'on-failure';

/** Changes of equal rank run in parallel. */
export interface Rank {
  phase: Phase;
  wave: number;
  tier: number;
}

export interface PlannedChange {
  change: Change;
  key: string;
  target: Target;
  rank: Rank;
  steps: Step[];
  /** What the inventory holds until the change has been made. */
  member: InventoryEntry;
  /** Absent for what leaves. */
  item?: Item;
  live?: Resource;
  /** What the object will be. */
  after?: Resource;
  /** Of a change that has no steps until it is applied: the body that its apply would have now. */
  body?: Body;
  /** The steps depend on earlier ones, so it is judged again at its stage. A refusal is retried for this long. */
  deferredMs?: number;
  /** The fields in which `after` differs from `live`, trueup's own marks aside. One empty path: the whole object is new. */
  changedPaths?: Path[];
  /** Names the rules that only a rehearsal can check. The change has an `unjudgedNote` for each. */
  unjudgedRules?: string[];
  /** A change that has to precede it is refused, so it will not be tried. */
  stuck?: true;
}

/** The finding on one object. With neither `member` nor `planned` the inventory forgets it. */
export interface Verdict {
  planned?: PlannedChange;
  /** It stays as it is. */
  member?: InventoryEntry;
  warnings?: Problem[];
  /** The finding rests on more than this app's input and fingerprints, so the next pass must look again. */
  unsettled?: boolean;
  /** It left git, and is not on the cluster either. */
  gone?: boolean;
}

/** What one app's plan is made from. */
export interface PlanInput {
  app: App;
  items: Item[];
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
  /** The members that no change touches. */
  members: InventoryEntry[];
  unchanged: number;
  restarts: { restart: Restart; change: Change }[];
  hookEvent?: 'install' | 'upgrade';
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
  holders(key: string, named?: string): Promise<{ app: string; member: InventoryEntry }[]>;
  hasInventory(app: string): Promise<boolean>;
  /** Why an app does not hand the object over, as words to follow its name. Undefined when it does. */
  withholds(app: string, key: string): Promise<string | undefined>;
  /** A configured app that wants it. */
  nextOwner(id: Identity): Promise<string | undefined>;
  /** Words for an app that might want it, and cannot be asked. */
  possibleHeir(id: Identity): Promise<string | undefined>;
  /** One that has a member which passes the test. */
  occupant(test: (member: InventoryEntry) => boolean): Promise<string | undefined>;
}

export interface Context {
  app: App;
  place: StateLocation;
  previewer: Previewer;
  discovery: Discovery;
  inventory: Inventory;
  seen: Observation;
  holds: Hold[];
  neighbours: Ownership;
  ledger: AllocationTracker;
  items: Item[];
  /** Planned and not yet made: the changes of apps that go first, and this app's CRDs and namespaces. */
  earlier: PlannedChange[];
  /** Whether the digests of secrets were made with the cluster's own key, and so will be the same next time. */
  keyed: boolean;
  /** Ask the server about every object. */
  deep: boolean;
  /** Nobody will read the text of a new object, so its diff only says that there is one. */
  terse?: boolean;
}
