// What the daemon sends its own page. The two ship together, so none of this is public.
import type { AppRef } from '../../model/app.js';
import type { ActionEntry, AppState, Health, HistoryEntry, Progress } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import type { AppStatus } from '../status.js';
import type { AppRecord, DaemonInfo } from '../store.js';
import type { Standing } from './standings.js';

/** An app in a list. */
export interface Row extends AppRef {
  state: AppState;
  health: Health;
  standing: Standing;
  revision: string;
  wanted?: string;
  delivered?: string;
  /** Of the charts, artifacts and other repositories that are delivered. */
  versions: string[];
  lastSync?: string;
  phase?: Progress['phase'];
  held?: 'suspended' | 'pinned';
  soakUntil?: string;
  staleSince?: string;
  /** One line on what is wrong or pending. */
  remark: string;
}

export type Counts = Partial<Record<Standing, number>>;

export const GROUPINGS = ['cluster', 'parent', 'team'] as const;

export interface Paging {
  /** From 1. */
  page: number;
  pages: number;
}

export interface Group {
  name: string;
  total: number;
  counts: Counts;
  /** The worst ones, or one page of them. */
  rows: Row[];
}

export interface Overview extends Paging {
  /** The pages are of groups or, when there is only one, of its apps. */
  pagesApps: boolean;
  /** Of the apps that pass every filter but `show`. */
  counts: Counts;
  clusters: string[];
  groups: Group[];
}

export interface Stage {
  total: number;
  /** The worst ones. */
  rows: Row[];
  /** Apps of this stage of which this process has no record. */
  unknown: (AppRef & { why: string })[];
  /** For how long the stages before it must have been healthy. */
  soakMs?: number;
  approval: boolean;
}

export interface Pipeline {
  name: string;
  stages: Stage[];
}

export interface Stages extends Paging {
  pipelines: Pipeline[];
}

/** Some of a list that may be long. */
export interface Some {
  rows: Row[];
  total: number;
}

export interface AppPage extends Pick<AppRecord, 'led' | 'lastApplied' | 'drift'> {
  row: Row;
  status: AppStatus;
  /** The same app on each cluster, this one among them. */
  siblings: Some;
  parent?: Row;
  children: Some;
  mayReadLogs: boolean;
}

export interface Past {
  syncs: HistoryEntry[];
  actions: ActionEntry[];
}

/** One event of the stream: something that the viewer sees has changed, or a heartbeat is due. */
export interface Update {
  /** The daemon's clock, so that ages are right on a laptop whose clock is not. */
  now: number;
  /** Only when it has changed. */
  about?: Pick<DaemonInfo, 'instance' | 'dryRun' | 'errors'> & { lacks: Problem[] };
}

export const HEARTBEAT_MS = 15_000;
