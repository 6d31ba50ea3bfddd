import type { JsonObject } from '../model/json.js';
import type { KustomizeEdits, NamespaceMetadata } from '../model/kustomize.js';
import type { CrdPolicy, Policy } from '../model/policy.js';
import type { StringMap } from '../model/resource.js';
import type { AppInterfaceSettings } from './app-interface.js';
import type { DaemonSettings } from './daemon.js';
import type { RemoteSettings } from './remote.js';
import type { TreeSettings } from './tree.js';

// Paths on disk are absolute here, and defaults are filled in.

export interface SourceSettings {
  name: string;
  url: string;
  ref?: string;
  tokenFile?: string;
  sshKeyFile?: string;
  knownHostsFile?: string;
  allowedSignersFile?: string;
  cosignKeyFile?: string;
  /** Other addresses by which files name this repository. */
  aliases?: string[];
}

export interface ClusterSettings {
  name: string;
  kubeconfig?: string;
  context?: string;
  /** In place of a kubeconfig, for a cluster that an app-interface tree describes. */
  direct?: { server: string; token: string; adminToken?: string; ca?: string; insecureSkipTlsVerify?: boolean };
  stateNamespace: string;
  /** The server's own setting, which no request reveals. */
  nodePortRange: [number, number];
  /** A rehearsal's sandbox. Nothing there ever becomes healthy, so waves and hooks do not wait. */
  runsNothing?: true;
  vars: StringMap;
  /** Names and addresses that Argo CD has for it. */
  aliases?: string[];
  /** As on an Argo CD cluster Secret. */
  labels?: StringMap;
  annotations?: StringMap;
}

/** Strings may still hold `${var}`. */
export interface AppSettings {
  name: string;
  source: string;
  /** Its clusters in rollout order; one stage when it has no `stages`. */
  stages: string[][];
  path: string;
  namespace?: string;
  createNamespace?: NamespaceMetadata;
  /** Over the cluster's. */
  vars?: StringMap;
  /** Over whatever the app renders. */
  kustomize?: KustomizeEdits;
  ref?: string;
  schedule?: string;
  dependsOn: string[];
  include: string[];
  exclude: string[];
  substitute: boolean;
  sopsKeyFile?: string;
  helm?: {
    /** A chart that is fetched, in place of one at `path`. */
    chart?: { repository: string; name: string; version?: string };
    release?: string;
    values: string[];
    /** Values that win over those of the files. */
    set?: JsonObject;
    /** Helm's flags of these names, which win over `set`. A file is named as in `values`. */
    parameters?: (
      | { flag: 'set' | 'set-string'; name: string; value: string }
      | { flag: 'set-file'; name: string; file: string }
    )[];
    skipSchema?: boolean;
    /** With `skip` the chart's `crds/` are not rendered. The planner reads `policy.helm.crds`. */
    crds?: CrdPolicy;
    generated?: 'keep' | 'renew';
    /** As `helm template` has it: always an install, and `lookup` finds nothing. Generated values are still kept. */
    asTemplate?: boolean;
    /** Its output is read by PyYAML's rules, as qontract-reconcile reads it. */
    pyyaml?: boolean;
    repositories: string[];
  };
  policy: Policy;
}

export interface AppSetSettings {
  name: string;
  glob: string;
  /** Delete the objects of an app whose folder went. */
  pruneVanished: boolean;
  /** Its `name` is the pattern for app names. An empty `path` means the matching folder. */
  app: AppSettings;
}

export interface Settings {
  /** Absent with `--repo`. */
  file?: string;
  instance: string;
  cacheDir: string;
  cacheLimitBytes: number;
  remotes: RemoteSettings[];
  sources: Map<string, SourceSettings>;
  clusters: Map<string, ClusterSettings>;
  apps: AppSettings[];
  appSets: AppSetSettings[];
  trees: TreeSettings[];
  appInterface?: AppInterfaceSettings;
  daemon: DaemonSettings;
}
