import type { Results } from './results.js';

/** What was measured in one run. */
export interface Sample {
  seconds?: number;
  /** Seconds of CPU time, child processes included. */
  cpu?: number;
  requests?: number;
  /** Peak resident memory. */
  mib?: number;
  /** Of whatever a target counts. */
  count?: number;
}

/** The peers' programs. One that is absent is skipped. */
export interface Peers {
  kubectl?: string;
  /** The program in bench/flux. */
  flux?: string;
  kustomizeController?: string;
  argocd?: string;
  redis?: string;
}

export interface Bench extends Peers {
  root: string;
  /** A new empty folder. */
  folder(): string;
  scale: number;
  /** A workload's size after `--scale`. */
  scaled(size: number): number;
  /** For `fleet`: its sizes, in clusters, and the rows to run on each. */
  fleet: { clusters: number[]; rows: string[] };
  /** Notes a sample of the row `name`. */
  record(name: string, sample: Sample): void;
}

export interface Target {
  what: string;
  /** NaN when it could not be measured. */
  value: number;
  unit: 'x' | ' MiB' | ' s' | '';
  /** With neither, the figure is only reported. */
  atLeast?: number;
  atMost?: number;
}

export interface Case {
  summary: string;
  /** One repeat, on servers of its own. */
  run(bench: Bench): Promise<void>;
  targets(results: Results): Target[];
}
