// trueup stores no Helm release. These types stand in for one: what a chart's templates saw, and what they generated.
import type { Problem } from './problem.js';
import type { Resource } from './resource.js';

/** The arguments of Helm's `lookup`. An empty name asks for a list, and an empty namespace for all namespaces. */
export type LookupQuery = { apiVersion: string; kind: string; namespace: string; name: string };

export interface LookupAnswer {
  /** Whether the query names one object that the app's inventory lists, be it on the cluster or not. */
  namesOwnObject: boolean;
  /**
   * `edited`: one of the app's own that somebody else has changed since the last sync.
   * `pending`: in a preview, as an app that goes first is going to make it.
   */
  found: { object: Resource; own: boolean; edited: boolean; pending?: boolean }[];
}

/** `.Release.Revision` and `.Release.IsInstall`. */
export interface ReleaseRevision {
  revision: number;
  isInstall: boolean;
}

/** The part that is no secret. It is stored in the app's record. */
export interface ReleaseRecord extends ReleaseRevision {
  /** A hash of the chart, its values and its settings, less any that may hold a secret. */
  input: string;
  /** What the chart looked up, other than the app's own objects. Each pass reads these again. */
  lookups: LookupQuery[];
  /** The Secret with the `ReleaseMemory`, if there is one. */
  secret?: string;
  /** Delivered by a trueup that left generated values out of its digests. The digests stay so until the next revision. */
  inherited?: boolean;
}

/** Text, a number from `randInt`, or a certificate with its key. */
export type GeneratedValue = string | number | { Cert: string; Key: string };

/** One call of a generator such as `randAlphaNum`, and what it returned. */
export interface RememberedValue {
  generator: string;
  /** A hash of the arguments. */
  args: string;
  /** The template that was being rendered. */
  file: string;
  /** A hash of the line that holds the call. */
  line: string;
  /** How many calls that line had made before, as in a loop. */
  turn: number;
  value: GeneratedValue;
  /** The fields that the value ended up in, each with the text before it. */
  places: [field: string, label: string][];
}

/** All that it takes to render one revision again to the same objects. It is stored in a Secret, and nowhere else. */
export interface ReleaseMemory {
  revision: number;
  /** What `now` returns. */
  time: string;
  /** A hash of the rendered objects. */
  output: string;
  values: RememberedValue[];
  /** What each lookup found of the app's own objects, before this revision changed them. */
  ownObjects: Record<string, Resource[]>;
  /** Live texts that stand in for rendered ones, where the generated value behind them could not be worked out. */
  carried: [rendered: string, live: string][];
  /** The fields that hold generated or looked-up secrets, by the object's position in the rendering. */
  marks: Record<number, { volatileAt?: string[]; secretAt?: string[] }>;
}

export interface Release {
  record: ReleaseRecord;
  /** Absent for a chart that renders the same objects whenever it is given the same files. */
  memory?: ReleaseMemory;
  /** False when the cluster has this memory already. */
  isNew?: boolean;
  /** Warnings about this one delivery, such as a certificate that it renews. */
  notices?: Problem[];
}

/** The last release that Helm itself made. */
export interface HelmRelease {
  revision: number;
  manifest: string;
}
