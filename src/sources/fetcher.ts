// How providers and renderers get what a file names by its address.
import type { Pin } from '../model/pin.js';
import { TrueupError } from '../model/problem.js';
import type { Tree } from './tree.js';

/** A login that a file supplies, such as a Flux or Argo CD Secret. It is used only for an address that the gate allows. */
export interface Credentials {
  username?: string;
  password?: string;
  bearerToken?: string;
  /** The text of a `.dockerconfigjson`, for a registry. */
  dockerConfig?: string;
  /** For a Helm repository: also send the login to another host that its index names for a chart. */
  passCredentials?: boolean;
  /** PEM: an authority to trust, and a client certificate with its key. */
  ca?: string;
  cert?: string;
  key?: string;
  /** For git over ssh: the text of a private key and of a known_hosts file. */
  sshKey?: string;
  knownHosts?: string;
}

export interface FetchRequest {
  credentials?: Credentials;
  /** The file that names the address, for errors. */
  source?: string;
}

export interface GitRequest extends FetchRequest {
  /** https, http, ssh or `user@host:path`. */
  url: string;
  /** A branch, tag, commit or full ref name. Default: the remote's HEAD. */
  ref?: string;
  /** A range over the tags, in place of `ref`. With `orRange`, `ref` is tried as a range if nothing has its name. */
  range?: string;
  orRange?: boolean;
  /** Only tags that start with this count, and their version follows it. */
  tagPrefix?: string;
}

export interface ArtifactRequest extends FetchRequest {
  /** `oci://HOST/REPOSITORY`. */
  url: string;
  /** The strongest that is given counts: `digest`, `range`, `tag`. Default: the tag `latest`. */
  digest?: string;
  range?: string;
  tag?: string;
  /** A regular expression that narrows the tags for `range`. */
  tagFilter?: string;
  /** Takes the first layer of this type. Default: the first layer. */
  mediaType?: string;
  /** Cosign public keys, as PEM. If given, one of them must have signed the artifact; an empty list refuses it. */
  keys?: string[];
}

export interface ChartRequest extends FetchRequest {
  /** A Helm repository, or `oci://HOST/PATH` under which the chart's name is a repository. */
  repository: string;
  name: string;
  /** A version, a range or `sha256:...`. Default: the highest release. */
  version?: string;
  /** Takes the chart with this digest, whatever `version` comes to. */
  digest?: string;
  /** In a registry: any tag, such as `latest`, in place of `version`. */
  tag?: string;
  /** As for an artifact. Only a registry has signatures. */
  keys?: string[];
}

export interface ImageRequest extends FetchRequest {
  /** `oci://HOST/REPOSITORY`. */
  url: string;
  tag: string;
}

export interface FileRequest extends FetchRequest {
  url: string;
}

export interface PinnedTree {
  tree: Tree;
  pin: Pin;
}

/** The tree has Chart.yaml at its root. `pin.version` is the chart's version. */
export interface PinnedChart extends PinnedTree {
  /** The packed chart. */
  archive(): Promise<Buffer>;
}

export interface PinnedFile {
  bytes: Buffer;
  pin: Pin;
}

/** On whose behalf something is fetched. */
export interface Asker {
  /** A tenant gets no login that Helm, Docker, git or ssh has stored, and no alias but that of its own source. */
  tenant?: boolean;
  /** The source and ref that the asker follows. `commit` is set when it is read at another commit than that ref's. */
  own?: { source: string; ref?: string; commit?: string };
  /** Earlier pins to use in place of what the names point to now. A name without one is resolved as usual. */
  pins?: Pin[];
  /** Addresses that config.toml allows this asker beside `[[remotes]]`: its `helm.repositories`. */
  allow?: string[];
  /** Told how a long download is going. */
  onProgress?(detail: string): void;
}

/** Within one pass, each moving name is resolved once. Every method rejects with a FetchError. */
export interface Fetcher {
  git(request: GitRequest): Promise<PinnedTree>;
  /** The layer must be a tar.gz. `tree.commit` is the manifest's digest, in hex. */
  artifact(request: ArtifactRequest): Promise<PinnedTree>;
  chart(request: ChartRequest): Promise<PinnedChart>;
  /** The digest of a container image, of which nothing is downloaded. */
  image(request: ImageRequest): Promise<Pin>;
  file(request: FileRequest): Promise<PinnedFile>;
  /** The same pass, for another asker. Fields that are left out stay as they are. */
  for(asker: Asker): Fetcher;
}

/** Something that a file names could not be had. Let it through unwrapped: a sync then repairs drift from the pinned copy. */
export class FetchError extends TrueupError {}

/** The code for files of a known commit that the remote did not send. It says nothing about the commit. */
export const FILES_UNAVAILABLE = 'git-files';

/** For a `catch` that would carry on without a result: it must not take files that did not arrive for a broken commit. */
export function unlessUnavailable(error: unknown): undefined {
  if (error instanceof TrueupError && error.code === FILES_UNAVAILABLE) throw error;
}
