// A tree of another tool, such as Flux or Argo CD, holds definitions. Some of them are units, and each unit becomes an app.
import type { TreeSettings } from '../../config/tree.js';
import type { Dependency, Desired, Rendering, Resolved, ResolveRequest } from '../../model/app.js';
import type { Path } from '../../model/json.js';
import type { Declaration, Place } from '../../model/places.js';
import type { Policy } from '../../model/policy.js';
import type { Problem } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import type { Fetcher } from '../../sources/fetcher.js';
import type { Tree } from '../../sources/tree.js';
import type { ListingContext } from '../types.js';

export interface ObjectName {
  kind: string;
  namespace: string;
  name: string;
}

/** Where the user wrote a definition. */
export interface Written {
  /** The files that hold it. */
  tree?: Tree;
  file: string;
  /** The document in that file. */
  kind: string;
  name: string;
  /** The definition's place in that document: empty, unless a template made it. */
  path: Path;
  /** The places of the rendering that it came out of. */
  within?: Place[];
}

export interface UnitObject extends Desired {
  /** For a definition that another one's template made. */
  template?: Pick<Written, 'kind' | 'name' | 'path'>;
}

/** One of the tool's own objects, as a unit rendered it. It is never applied. Its namespace is filled in. */
export interface Definition extends UnitObject, ObjectName {
  /** Where the tool would have stored it, and so what "this cluster" means to it. */
  cluster: string;
  written: Written;
}

/** Of the bindings, only those to the ClusterRoles `cluster-admin`, `admin` and `edit`. */
export type InputKind = 'ConfigMap' | 'Secret' | 'RoleBinding' | 'ClusterRoleBinding';

/** A ConfigMap or Secret that a unit reads. */
export interface Input extends Pick<Desired, 'resource' | 'secretAt'> {
  /** `data`, `binaryData` and `stringData`, decoded. */
  data: Record<string, string>;
  /** Where it is written, if a unit renders it from the tree's own source. */
  declaration?: Declaration;
}

/** What the rest of the tree holds, on the cluster of the unit's definition. When an answer changes, the unit is read again. */
export interface UnitScope {
  context: ListingContext;
  settings: TreeSettings;
  /** The unit's app, and the cluster of its definition. */
  name: string;
  cluster: string;
  /** The tree's own source, at the commit that is being read. */
  root: Tree;
  /** The unit that rendered this one's definition. */
  parent?: Unit;
  /** A definition, such as a source or a project. Throws if two units define it differently. */
  find(name: ObjectName): Definition | undefined;
  all(kind: string): Definition[];
  /** The ConfigMaps or Secrets that the tree's units render and whose metadata passes the test. The cluster is not asked. */
  rendered(kind: InputKind, test: (metadata: Resource['metadata']) => boolean): Promise<Input[]>;
  /** Whether units may yet turn up. If so, this one is opened again once all have, and may make do until then. */
  asksAgain(): boolean;
  /** The key in `[clusters]` with this name or server. */
  clusterFor(destination: { name?: string; server?: string }): Promise<string | undefined>;
}

export interface ResolveScope extends UnitScope {
  /** Bound to this unit, and to the request's commit and pins. */
  fetcher: Fetcher;
  /**
   * A ConfigMap or Secret: from the unit that renders it, else from the cluster with this unit's rights. Undefined if
   * it is `optional` and absent. With no cluster that also gives the unit a warning. Otherwise it throws, with the name.
   */
  input(name: ObjectName, options?: { optional?: boolean; source?: string }): Promise<Input | undefined>;
  /** From the cluster alone, with this unit's rights. None where there is no cluster. */
  liveSecrets(namespace: string, labelSelector: string): Promise<Input[]>;
}

export interface UnitRendering extends Rendering {
  resources: UnitObject[];
  /** Some of its definitions may be missing for no good reason, so none counts as removed. */
  keepsChildren?: boolean;
}

/** `revision` and the pin of the tree's own source are added by the caller. */
export interface ResolvedUnit extends Omit<Resolved, 'revision' | 'render'> {
  /** `inputKey` depends on a secret's value, so it is kept in memory only. The same is assumed for a definition with `secretAt`. */
  keyHoldsSecrets?: boolean;
  /** The files that the `source` of its objects names. Default: `root`. */
  files?: Tree;
  /** Set if its tool lets other units apply the same objects. It gives the part of one in which they must agree. */
  comparable?(resource: Resource): Resource;
  /** With the definitions still among the objects. */
  render(): Promise<UnitRendering>;
  /** Errors that fail its app, and leave what it defines and makes in the tree. */
  objections?(rendering: UnitRendering): Promise<Problem[]>;
}

/** The units of a tree, once all are known. */
export interface UnitGraph {
  find(name: ObjectName): ListedUnit | undefined;
  childrenOf(unit: ListedUnit): ListedUnit[];
}

export interface ListedUnit extends Pick<Dependency, 'name' | 'cluster'> {
  definition?: Definition;
  parent?: ListedUnit;
  /** Absent when its definition is faulty. */
  unit?: Unit;
}

export interface Unit {
  /** Where its objects go. Default: the definition's cluster. */
  cluster?: string;
  /** For objects and definitions that name none. */
  namespace?: string;
  /** The folder that it renders, for messages. */
  path: string;
  /** Over `DEFAULT_POLICY`. The tree's `take_over`, `service_account` and `allow_namespaces` are added by the caller. */
  policy: Partial<Policy>;
  /** Whether the tool deletes its objects, and the definitions that it rendered, when its definition is deleted. */
  cascades: boolean;
  /** Its definition is marked to survive its parent's prune. */
  kept?: boolean;
  /** Whether a definition that it no longer renders is deleted. Default: `policy.prune`. */
  prunesChildren?: boolean;
  /** Set for a tenant. What it renders in other namespaces is no input for other units: the server may refuse it. */
  confinedTo?: string[];
  /** It renders the tree's own path, so the root applies nothing. */
  isRoot?: boolean;
  /** What its definition says that it waits for. Its parent, and the makers of its inputs, namespaces and CRDs, go first anyway. */
  after?(graph: UnitGraph, self: ListedUnit): Dependency[];
  resolve(request: ResolveRequest, scope: ResolveScope): Promise<ResolvedUnit>;
}

/** What is particular to one tool. */
export interface Tool {
  /** The section of config.toml, and the `integration` of its apps. */
  name: TreeSettings['tool'];
  title: string;
  /** The kinds that units are made from, by API group. A near miss of one is an error. */
  kinds: Record<string, string[]>;
  isDefinition(resource: Resource): boolean;
  /** A workload of the tool that would reconcile beside trueup. It is left out. */
  isController(resource: Resource): boolean;
  /** The app's name, which must depend on nothing else in the tree. Undefined for a definition that is no unit. */
  nameOf(definition: Definition, settings: TreeSettings): string | undefined;
  /** The unit for the tree's `path`. Its app is named `TOOL.NAME`. */
  root(scope: UnitScope): Promise<Unit>;
  /** What it throws, a TrueupError or an AggregateError of them, fails this unit alone. */
  open(definition: Definition, scope: UnitScope): Promise<Unit>;
}
