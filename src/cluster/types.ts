import type { Json } from '../model/json.js';
import { TrueupError } from '../model/problem.js';
import type { Metadata, Resource } from '../model/resource.js';

/** A kind at one version, as the server serves it. */
export interface ApiType {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface Discovery {
  types: readonly ApiType[];
  /** Each `group/version` and `group/version/Kind`, the kinds of subresources included, as Helm lists them. */
  apiVersions: readonly string[];
  /** Without the kinds that only answer a request, such as TokenReview. */
  listable: readonly ApiType[];
  find(apiVersion: string, kind: string): ApiType | undefined;
  preferred(group: string, kind: string): ApiType | undefined;
  /** True for an aggregated API that is down. Its kinds may still exist, although discovery does not list them. */
  unavailable(group: string): boolean;
  /** kubectl's spellings: `deploy`, `deployments.apps`, `Rollout`. Throws a UsageError with a suggestion. */
  lookup(spelling: string): ApiType;
}

export interface Target {
  type: ApiType;
  /** Ignored at cluster scope. */
  namespace: string;
  name: string;
}

export interface Query {
  /** Absent or empty: every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  pageSize?: number;
}

/** One request that changes an object. The same value is previewed and sent. Field validation is always strict. */
export type Write = { target: Target; manager?: string } & (
  | { verb: 'apply' | 'create' | 'update'; body: Resource }
  | { verb: 'merge-patch' | 'json-patch'; body: Json }
  | { verb: 'delete'; uid: string; resourceVersion?: string; propagation: 'Background' | 'Foreground' | 'Orphan' }
);

export interface Answer {
  /** For a delete it may be a Status. */
  object: Resource;
  /** The server's Warning headers. */
  warnings: string[];
}

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: Resource;
}

export interface WatchOptions extends Query {
  /** From a list. Kubernetes 1.34 on an old etcd refuses a watch that has none. */
  resourceVersion: string | undefined;
  metadataOnly?: boolean;
  signal: AbortSignal;
  /** The server has accepted the watch. */
  onOpen?(): void;
  /** It ends after this long without an event or a bookmark. */
  silenceMs?: number;
}

export interface Reader {
  /** The server's address. */
  server: string;
  /** The kubeconfig context's namespace, or `default`. */
  defaultNamespace: string;
  /** Remembered until asked for `fresh`. Concurrent calls share one answer. */
  discover(options?: { fresh?: boolean }): Promise<Discovery>;
  /** Such as `v1.34.3`. */
  serverVersion(): Promise<string>;
  /** Undefined only when the API server itself says that there is no such object, or no such kind. */
  get(target: Target): Promise<Resource | undefined>;
  /** Items have `apiVersion` and `kind` filled in. */
  list(type: ApiType, query?: Query): AsyncIterable<Page<Resource>>;
  listMetadata(type: ApiType, query?: Query): AsyncIterable<Page<Metadata>>;
  /**
   * One request, never queued or retried. It ends when the server ends it, when it falls silent or on the signal.
   * A broken or dead connection throws, and 410 is an ApiError.
   */
  watch(type: ApiType, options: WatchOptions): AsyncIterable<WatchEvent>;
  /** A SelfSubjectAccessReview. An empty namespace or name means all. */
  can(verb: string, target: Target): Promise<boolean>;
}

/** All that a planner gets: nothing here can change the cluster. */
export interface Previewer extends Reader {
  dryRun(write: Write): Promise<Answer>;
}

export interface ClientView {
  /** A user to impersonate. */
  as?: string;
  /** The comment in the User-Agent. */
  agent?: string;
  /** Called right before every attempt at a real write, after any queueing; it throws to stop it. Fences add up. */
  fence?: () => void;
  /** Skips the queue, for locks and leases that must not starve. */
  urgent?: boolean;
  /** Goes to the front of the queue. */
  priority?: boolean;
  /** For a request and all its retries. */
  timeoutMs?: number;
  /** Without it, a request gets a few attempts. */
  patience?: Patience;
}

/** For how long a request waits for a server that is restarting, overloaded or cut off. */
interface Patience {
  ms: number;
  /** Ends the wait. */
  signal?: AbortSignal;
}

interface LogQuery {
  container: string;
  /** Of the container's run before its last restart. */
  previous?: boolean;
  tailLines: number;
  limitBytes: number;
}

export interface Client extends Previewer {
  /** The end of a pod's log. */
  log(pod: Target, query: LogQuery): Promise<string>;
  send(write: Write): Promise<Answer>;
  /** A client on the same connection with these options added, such as impersonation. The original is unchanged. */
  view(options: ClientView): Client;
  close(): Promise<void>;
}

/** An error response from the API server. Failing to reach it is a TrueupError with the code `unreachable`. */
export class ApiError extends TrueupError {
  constructor(
    readonly status: number,
    /** The Status reason, such as `Invalid` or `AlreadyExists`; may be empty. */
    readonly reason: string,
    message: string,
    readonly causes: { field?: string; reason?: string; message?: string }[] = [],
  ) {
    super(status === 401 ? 'unauthorized' : status === 403 ? 'forbidden' : 'rejected', message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** A fence throws this when the write may be allowed again in a moment. A request with patience waits for that. */
export class WriteHeldBack extends TrueupError {}

export class ClientClosed extends TrueupError {
  constructor(server: string) {
    super('unreachable', `the connection to ${server} has been closed`);
  }
}
