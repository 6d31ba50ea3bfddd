import type { AppRef } from '../../model/app.js';
import type { ActionEntry, Change, Health, HistoryEntry } from '../../model/outcome.js';

/** One of an app's objects, or one that a controller made for it. */
export interface TreeNode {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  /** Absent for an object that has yet to be created. */
  uid?: string;
  /** The file in git. */
  source?: string;
  /** Absent for a kind that is healthy by existing. */
  health?: Health;
  reason?: string;
  /** Such as `2 of 3 ready`, or the images. */
  facts?: string[];
  createdAt?: string;
  /** Of a pod. */
  containers?: string[];
  /** Worst first. */
  children?: TreeNode[];
  /** How many more children it has. */
  unlisted?: number;
}

export interface Tree {
  nodes: TreeNode[];
  /** What could not be read, a sentence each. */
  lacks: string[];
}

export interface ObjectEvent {
  time: string;
  isWarning: boolean;
  reason: string;
  message: string;
  count: number;
}

export interface LogRequest {
  uid: string;
  container: string;
  previous: boolean;
}

/** What is read from the cluster or from git only when someone asks. Each rejects when that cannot be read. */
export interface Inspector {
  tree(app: AppRef): Promise<Tree>;
  /** Newest first. These two give undefined for an object that is not in the app's tree. */
  events(app: AppRef, uid: string): Promise<ObjectEvent[] | undefined>;
  log(app: AppRef, request: LogRequest): Promise<string | undefined>;
  history(app: AppRef): Promise<HistoryEntry[]>;
  actions(app: AppRef): Promise<ActionEntry[]>;
  /** Between two entries of the history, which are named by their times. Undefined if one is not there. */
  compare(app: AppRef, from: string, to: string): Promise<Change[] | undefined>;
}
