import type { ClusterReader } from './cluster-reader.js';
import { parsePointer } from './json.js';
import { withValue } from './paths.js';
import { mergePins, type Pin } from './pin.js';
import type { Place } from './places.js';
import type { AwaitedObject, Policy } from './policy.js';
import type { Problem } from './problem.js';
import type { HelmRelease, LookupAnswer, LookupQuery, Release, ReleaseMemory, ReleaseRecord } from './release.js';
import type { Identity, Resource } from './resource.js';

/** One object as git asks for it. Treat it as read-only: renderings are shared. */
export interface Desired {
  resource: Resource;
  /** The file, from the repository's root. */
  source: string;
  line?: number;
  /** Pointers to values that are not plain in git; `''` is the whole object. A Secret's data needs none. */
  secretAt?: string[];
  /** Pointers to values that a chart generated. With no cluster to remember them, they differ at each rendering. */
  volatileAt?: string[];
  /**
   * Set when the app supplies only some fields of an object that it does not own: their field manager, `trueup-SOMETHING`.
   * Such an object is never created, marked or deleted.
   */
  sharedAs?: string;
  /** With `sharedAs`, for a Namespace: it is created after all, if nobody else has. */
  createIfMissing?: true;
  /** The error to give if the kind turns out to be cluster-scoped. */
  mustBeNamespaced?: string;
  /** The error to give if it turns out to be namespaced. */
  mustBeClusterScoped?: string;
  /** It lies in a chart's `crds/` folder. Several apps may bring it, and it is never pruned. */
  chartCrd?: true;
}

/** Whether its app makes the object where it is missing. */
export function mayCreate({ sharedAs, createIfMissing }: Desired): boolean {
  return sharedAs === undefined || !!createIfMissing;
}

/** The resource without the fields that differ at each rendering, such as a chart's random password. */
export function withoutVolatile({ resource, volatileAt = [] }: Desired): Resource {
  return volatileAt.reduce((rest, pointer) => withValue(rest, parsePointer(pointer), null), resource);
}

export interface AppRef {
  name: string;
  cluster: string;
}

export function appKey({ name, cluster }: AppRef): string {
  return `${cluster}\n${name}`;
}

export interface Dependency extends AppRef {
  /**
   * `order`: it goes first when both are in one pass, and nothing more.
   * `healthy`: it must be in sync and healthy. `stage`: the same, at the same commit.
   * `promotion`: it must have been healthy at the commit that this app takes from another repository.
   * `applied`: it must be in sync, and only `objects` must be healthy.
   */
  needs: 'order' | 'applied' | 'healthy' | 'stage' | 'promotion';
  objects?: AwaitedObject[];
}

/** Where a unit of a Flux or Argo CD tree stood in it, and what it takes to remove it. */
export interface UnitOrigin extends Pick<Policy, 'serviceAccount' | 'helm'> {
  /** Its table in config.toml, such as `flux.prod`. */
  tree: string;
  /** Its id, and then those of its ancestors up to the root. */
  lineage: string[];
  /** How many of these, from the first on, have their objects deleted with their definition. */
  cascade: number;
}

/** Where an app comes from. Kept in its inventory, so `url` holds no credentials. */
export interface Origin {
  url: string;
  path: string;
  /** The app set that made it. */
  set?: string;
  /** The folder that the set matched. */
  folder?: string;
  /** Synced with `--repo`: no config lists it, so it is never an orphan. */
  adHoc?: boolean;
  unit?: UnitOrigin;
}

/** A `rollback` waits for no dependency or stage, asks a waiting sync for the lock, and deletes a StatefulSet's stuck pods. */
export interface RequestedAction {
  action: string;
  by?: string;
  skipHooks?: boolean;
  /** The id of the approval that lets it out. */
  approval?: string;
}

/** An object that an app renders too, and leaves to another. Its namespace is as written, since only a server knows each kind's scope. */
export interface LeftObject {
  id: Identity;
  owner: AppRef;
}

export function isSameObject({ id }: LeftObject, other: Identity): boolean {
  const inNamespace = !id.namespace || !other.namespace || id.namespace === other.namespace;
  return inNamespace && id.group === other.group && id.kind === other.kind && id.name === other.name;
}

/** What is known of an app on a cluster without rendering it. */
export interface AppDefinition extends AppRef {
  integration: string;
  origin: Origin;
  /** The key in `[sources]`, and the ref that it follows there. */
  source: string;
  ref?: string;
  /** For resources that name none. */
  namespace?: string;
  schedule?: string;
  policy: Policy;
  after: Dependency[];
  /** No app prunes these, and this one delivers nothing new until their owners have applied them. */
  leftToOthers?: LeftObject[];
  /** The app whose rendering defines this one. */
  parent?: AppRef;
  /** Other apps take commits from it by promotion, so its record keeps which were healthy, and for how long. */
  publishes?: true;
  /** For its `promotion` dependencies: how long they must have been healthy in all, and the commits that skip them. */
  subscription?: { soakMs: number; exempt: string[] };
  /** The namespaces and kinds that it can hold. While it fails to render, other apps do not prune objects in this scope. */
  scope?: { namespaces?: string[]; kinds?: string[] };
  /** Its objects are generated from data that many apps share, so its `inputs` say nothing about this one app. */
  generated?: boolean;
  /** `Rendering.spare` protects what a file that cannot be listed may still want, so listing errors delay no prune. */
  sparesUnlisted?: boolean;
  /** Set on the empty app that replaces a removed one. The inventory is deleted once it is empty. `release` deletes nothing. */
  ending?: 'retire' | 'uninstall' | 'release';
  /** Set for a sync that carries out what someone asked for. */
  action?: RequestedAction;
}

export interface Rendering {
  resources: Desired[];
  /** Objects that git orders deleted, whoever made them. */
  absent?: (Identity & { source: string })[];
  /** A reason not to prune an object that is missing from the resources, such as a broken file that may still declare it. */
  spare?(member: Identity & { source: string }): string | undefined;
  /** Inputs that only the rendering came to know. They join those of `Resolved`, and replace one of the same name. */
  pins?: Pin[];
  /** Replaces the key of `Resolved`, when a renderer turned out to have another version than the pinned one. */
  inputKey?: string;
  /** For a chart that was rendered for a cluster. */
  release?: Release;
  /** Why an object that git asks for cannot be rendered yet. The rest is applied, and the app stays out of sync. */
  postponed?: string;
  /** With any error the resources are incomplete, so nothing may be pruned. */
  errors: Problem[];
  warnings: Problem[];
}

export interface Capabilities {
  kubeVersion: string;
  /** `group/version` and `group/version/Kind`. */
  apiVersions: string[];
}

/** What a chart may learn from its cluster. It only reads, and each answer is plain data. */
export interface ReleaseHost {
  record?: ReleaseRecord;
  /** The name of the Secret for the release's memory. */
  secret: string;
  /** Whether the app's inventory lists any object, and whether a sync ever ran to its end. */
  hasObjects: boolean;
  installed: boolean;
  /** Render as the current revision whatever has changed, so that two commits can be compared. Never for a sync. */
  frozen: boolean;
  memory(): Promise<ReleaseMemory | undefined>;
  /** With the app's identity and limits. Rejects if the app may not read it. */
  lookup(query: LookupQuery): Promise<LookupAnswer>;
  /** The live object behind a rendered one. */
  live(resource: Resource): Promise<Resource | undefined>;
  /** Only for an app that takes over from Helm or Flux. */
  helmRelease(name: string, namespace: string): Promise<HelmRelease | undefined>;
  /** Whether the inventory lists exactly these objects, with these digests. */
  isDelivered(rendering: Rendering): Promise<boolean>;
}

export interface ResolveRequest {
  /** A ref or commit in place of the app's own. */
  ref?: string;
  /** Earlier pins, to use in place of what the names of charts, artifacts, files and other repositories point to now. */
  pins?: Pin[];
  /** The pins of the revision that the cluster has. */
  delivered?: Pin[];
  /** Told how a long download is going. */
  onProgress?(detail: string): void;
  /** Decrypt nothing: each secret becomes a stand-in, which changes when its ciphertext does. The result is never applied. */
  sealed?: boolean;
  /** Absent when there is no cluster. Called only by what needs it. */
  capabilities?: () => Promise<Capabilities>;
  releaseHost?: () => Promise<ReleaseHost>;
  /** Reaches any cluster and namespace, so it is only for app-interface, whose tree describes them all. */
  live?: ClusterReader;
}

/** An app at one commit, not yet rendered. */
export interface Resolved {
  revision: string;
  /**
   * A hash of all that the rendering depends on: the files that it reads (not their commit), its settings and its other
   * pins. While neither it nor the cluster changes, nothing is rendered. It is stored on the cluster, so leave it out
   * when it would depend on a secret's value.
   */
  inputKey?: string;
  /** The same hash where it does depend on a secret's value. It is never stored, and only spares a daemon its renderings. */
  localKey?: string;
  /** The key leaves out nothing of the cluster, so the app's other clusters with the same key can use this rendering. */
  portable?: boolean;
  /** Every input that is known before rendering. */
  pins?: Pin[];
  /** The files and folders that the rendering reads, from the repository's root. */
  inputs?: string[];
  /** Where in the app's source an edit can change the rendering. A later place wins over an earlier one. */
  places?: Place[];
  /** Bad input comes back in `errors`. */
  render(): Promise<Rendering>;
}

export interface AppSource extends AppDefinition {
  /** Rejects with a TrueupError when the repository, ref or path cannot be had. */
  resolve(request: ResolveRequest): Promise<Resolved>;
}

/** What the reconciler sees. */
export interface App extends AppDefinition, Rendering {
  revision: string;
}

export function assembleApp(source: AppSource, resolved: Resolved, rendering: Rendering): App {
  const { resolve, ...definition } = source;
  return {
    ...definition,
    ...rendering,
    revision: resolved.revision,
    inputKey: rendering.inputKey ?? resolved.inputKey,
    pins: mergePins(resolved.pins, rendering.pins),
  };
}
