import type { TreeSettings } from '../../../../config/tree.js';
import type { Json } from '../../../../model/json.js';

/** A YAML or JSON file of the checkout. */
export interface File {
  path: string;
  text: string;
  /** None for a file that cannot be parsed, such as a chart's template. */
  documents: Json[];
}

export interface FoundTree {
  path: string;
  /** A tree that defines the same units, so that the two are meant for different clusters. */
  rival?: string;
  /** More keys for its table. */
  keys?: Record<string, string | string[] | undefined>;
  /** The addresses of sources whose signatures trueup cannot check. */
  unverifiable?: string[];
}

/** An address that a definition fetches from. */
export interface Address {
  url: string;
  /** For git: paths that are read there. If the checkout has them, the address is one of its own. */
  paths?: string[];
  /** The tool takes it for this repository. */
  isOwn?: boolean;
}

/** How `init` recognises one tool's trees. */
export interface TreeFinder {
  tool: TreeSettings['tool'];
  title: string;
  trees(files: File[]): FoundTree[];
  addresses(files: File[]): Address[];
  /** The names and addresses of the clusters that it deploys to, beside its own. */
  destinations?(files: File[]): string[];
}
