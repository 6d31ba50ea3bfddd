import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { Desired, Rendering } from '../../model/app.js';
import type { ClusterReader } from '../../model/cluster-reader.js';
import { OPTION } from '../../model/marks.js';
import type { Policy } from '../../model/policy.js';
import type { Fault } from './data/fault.js';
import type { Data } from './data/load.js';
import type { Entry } from './data/providers.js';
import type { Cluster, Namespace } from './data/schemas.js';
import type { Grants } from './grants.js';

/** Annotations for a generated object with an immutable field, such as `roleRef`: nobody can annotate it in git. */
export const RECREATE = { [OPTION.recreate]: 'true' };

/** All that an integration may know beyond its namespace or cluster. */
export interface Inputs {
  data: Data;
  /** Who holds which role today. */
  grants(): Grants;
  /** The service accounts of each namespace whose tokens some namespace asks for. */
  lentAccounts(): Map<Namespace, Set<string>>;
  settings: Pick<AppInterfaceSettings, 'supportRoleRef' | 'revokeLeftovers' | 'exclusive'>;
}

/** What is known only once the secret store has been read. */
export interface LiveInputs {
  /** Whether one of the cluster's tokens in the store belongs to this user. */
  isClusterLogin(cluster: Cluster, username: string): boolean;
}

/** What an integration wants in one namespace or on one cluster. */
export interface DesiredState extends Partial<Pick<Rendering, 'absent' | 'spare' | 'postponed' | 'warnings'>> {
  resources?: Desired[];
  /** Items of `openshiftResources`, to be rendered. */
  entries?: Entry[];
  /** The kinds that the entries may be, as `Kind` or `Kind.group`. Default: the namespace's managed types. */
  types?: string[];
  faults?: Fault[];
  /** Where the clusters can be read, its result takes the place of this state. */
  withLive?(live: ClusterReader, inputs: LiveInputs): Promise<DesiredState>;
}

interface Common<Target> {
  /** The subcommand. Apps are named after it, and clusters keep those names. */
  name: string;
  summary: string;
  /** It runs only as its subcommand, or if config.toml lists it, so that an upgrade of trueup takes on no new work. */
  optIn?: boolean;
  /** What qontract-reconcile writes in `qontract.integration`, where that is not the name. */
  mark?: string;
  /** The kinds that it makes, where they are known in advance. */
  kinds?: string[];
  /** The schemas of files that it reads although its target does not refer to them. A broken one fails its run. */
  scansSchemas?: string[];
  policy?: Partial<Policy>;
  /** False leaves the target, and whatever was made for it before, alone. Default: true. */
  covers?(target: Target): boolean;
  /** Pure. It need not look for broken fields: reading one throws, and fails this app alone. */
  desire(target: Target, inputs: Inputs): DesiredState;
}

export interface NamespaceIntegration extends Common<Namespace> {
  per: 'namespace';
  /** The integrations that go first in the same namespace. */
  after: NamespaceIntegration[];
  /** It also runs on a namespace with `delete: true`. */
  deletes?: boolean;
  /** What to do once the namespace's file has gone. Default: leave everything running. */
  retire?(inputs: Inputs): DesiredState;
}

export interface ClusterIntegration extends Common<Cluster> {
  per: 'cluster';
}

/** Its apps are the targets of saas files, which `saas/` lists and renders. */
export interface TargetIntegration extends Omit<Common<never>, 'covers' | 'desire'> {
  per: 'target';
  after: NamespaceIntegration[];
}

export type Integration = NamespaceIntegration | ClusterIntegration | TargetIntegration;
