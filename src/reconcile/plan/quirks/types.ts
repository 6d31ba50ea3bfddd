import type { JsonObject, Path } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import type { FieldOwners } from '../managers.js';

/** What a rule may know of the live object. */
export interface LiveFields {
  live: Resource | undefined;
  /** In place of `live` when the object is made anew: the one that goes. */
  replaced?: Resource;
  /** Whether the field is ours, or about to be taken over. */
  isOurs(path: Path): boolean;
  /** The controller that holds the field, if one does. */
  controllerOf(path: Path): string | undefined;
  /** Whether kubectl or another predecessor holds it. */
  isHandEdited(path: Path): boolean;
  isAutoscaled(): Promise<boolean>;
  /** The replicas that the autoscalers on the cluster ask for now; 0 without one. */
  autoscaledCount(): Promise<number>;
}

export interface Adjustment {
  body: Resource;
  /** It holds live values, so it is good for this resourceVersion alone. */
  pinned?: boolean;
  note?: string;
  /** Something in git is not being applied. */
  warning?: string;
}

/** One thing that the server, or a well-known controller, does to some kinds. */
export interface Quirk {
  name: string;
  /** Tested against `Kind.group`. */
  kinds: RegExp;
  /** Rewrites the object from git into the form that the server stores. It may throw for what the server would refuse. */
  normalise?(resource: Resource): Resource;
  /** Changes the apply's body to suit the live object. */
  adjust?(body: Resource, liveFields: LiveFields): Adjustment | undefined | Promise<Adjustment | undefined>;
  /** A merge patch that has to come before the apply. */
  helper?(body: Resource, live: Resource, owners: FieldOwners): { patch: JsonObject; note: string } | undefined;
  /** Names the fields that a predecessor's `fieldsV1` stands for, where the server stores them elsewhere. */
  respell?(fields: JsonObject): JsonObject;
  /** What controllers have set in a live object. It stays where no field manager says otherwise. */
  filledIn?(live: Resource): Path[];
  /** Immutable fields that git has dropped, and that the server would keep with no complaint. The first names them all. */
  keptInSilence?(body: Resource, live: Resource): Path[];
  /** Whether the object asks the cluster to delete it when it has done its work. */
  expires?(resource: Resource): boolean;
  /** Fields that are never taken from kubectl and reverted. `*` matches any step. */
  keeps?: Path[];
}
