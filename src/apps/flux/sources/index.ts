// From a unit's `sourceRef` to the files of that source.
import type { ResolveRequest } from '../../../model/app.js';
import { remember } from '../../../model/memo.js';
import { TrueupError } from '../../../model/problem.js';
import { describe } from '../../../model/resource.js';
import { nameWithin } from '../../../render/files.js';
import { FetchError, type GitRequest, type PinnedTree } from '../../../sources/fetcher.js';
import { borrowedFrom, treeOfBorrowed } from '../../../sources/mount.js';
import { within } from '../../../sources/paths.js';
import type { Tree } from '../../../sources/tree.js';
import { atField, fieldError, readFields } from '../../units/fields.js';
import type { Definition, ObjectName, ResolveScope, UnitScope } from '../../units/types.js';
import type { Installation } from '../installation.js';
import { FLUX_NAMESPACE } from '../kinds.js';
import { patchedIgnore } from '../operator-sync.js';
import { type GitRepositorySpec, gitRepositorySpec, ociRepositorySpec } from '../schemas.js';
import { type Artifact, inSource, type Reference, referenceAt, type SourceContext } from './artifact.js';
import { chartArtifact } from './chart.js';
import { generatedArtifact } from './generator.js';
import { cannotVerify, credentialsOf, signingKeys, skipsVerification } from './logins.js';
import { keptFiles } from './source-ignore.js';

const MAX_CHAIN = 10;

/** The units of one source share its filtered tree. */
export type FilteredTrees = WeakMap<Tree, Map<string, Promise<Tree>>>;

type Filter = Pick<GitRepositorySpec, 'ignore' | 'recurseSubmodules' | 'sparseCheckout'>;

/** Whether the name stands for the repository that the tree lies in. */
export function isOwnSource(
  { kind, namespace, name }: ObjectName,
  { settings }: UnitScope,
  installation: Installation,
): boolean {
  const names = settings.ownSource
    ? [settings.ownSource]
    : [
        `${FLUX_NAMESPACE}/${FLUX_NAMESPACE}`,
        `${installation.namespace}/${installation.syncName ?? installation.namespace}`,
      ];
  return /^(Git|OCI)Repository$/.test(kind) && names.includes(`${namespace}/${name}`);
}

export function gitRequestOf({ url, ref = {} }: GitRepositorySpec): GitRequest {
  if (ref.commit || ref.name) return { url, ref: ref.commit || ref.name };
  if (ref.semver) return { url, range: ref.semver };
  return { url, ref: ref.tag ? `refs/tags/${ref.tag}` : ref.branch || 'master' };
}

/** The sources of one unit, for one request. */
export class Sources {
  constructor(
    readonly scope: ResolveScope,
    readonly request: ResolveRequest,
    readonly installation: Installation,
    private readonly filtered: FilteredTrees,
  ) {}

  context(): SourceContext {
    const { scope, request, installation } = this;
    return {
      scope,
      request,
      installation,
      definitionOf: (each) => this.definitionOf(each),
      artifact: (each) => this.artifact(each),
    };
  }

  /** Throws unless a unit of the tree defines it. */
  async definitionOf(reference: Reference): Promise<Definition> {
    const { from, field, to } = reference;
    await this.checkNamespace(reference);
    if (to.kind === 'Bucket') throw await fieldError(from, field, 'names a Bucket, which is not supported');
    const found = this.scope.find(to);
    if (found) return found;
    const hint = `. If it is this repository, set own_source = "${to.namespace}/${to.name}" in [flux.${this.scope.settings.name}]`;
    const mayBeOwn = to.kind === 'GitRepository' && to.namespace === this.installation.namespace;
    const message = `names ${describe(to)}, which no unit that renders defines${mayBeOwn ? hint : ''}`;
    throw await fieldError(from, field, message, 'missing-source');
  }

  /** `chain` holds the definitions that led here. */
  async artifact(reference: Reference, chain: Definition[] = []): Promise<Artifact> {
    const { from, field, to } = reference;
    if (chain.length > MAX_CHAIN)
      throw await fieldError(from, field, `leads round in a circle, or through over ${MAX_CHAIN} sources`, 'cycle');
    await this.checkNamespace(reference);
    const next = (other: Reference): Promise<Artifact> => this.artifact(other, [...chain, from]);
    if (to.kind === 'ExternalArtifact') return generatedArtifact(reference, this.scope, next);
    if (to.kind === 'HelmChart')
      return chartArtifact(await this.definitionOf(reference), { ...this.context(), artifact: next });
    const isOwn = isOwnSource(to, this.scope, this.installation);
    const definition = isOwn ? this.scope.find(to) : await this.definitionOf(reference);
    if (definition?.kind === 'GitRepository') return this.git(definition, isOwn, next);
    if (definition && !isOwn) return this.oci(definition);
    if (definition) await this.checkOwnArtifact(definition);
    return this.own(inSource(this.scope.settings.ownSourceRoot), await patchedIgnore(this.scope));
  }

  /** A folder of the tree's own source, where no GitRepository says more about it. */
  async own(folder: string, ignore?: string, commit?: string): Promise<Artifact> {
    const files = await this.ownTree(commit);
    const tree = await this.filter(files, { ignore }, folder);
    return {
      tree,
      pins: [],
      files,
      pathOf: (path) => inSource(`${folder}/${path}`),
      at: (other) => this.own(folder, ignore, other),
    };
  }

  /** Its signature counts as checked if config.toml demands one too. */
  private async checkOwnArtifact(definition: Definition): Promise<void> {
    const { context, settings } = this.scope;
    const { url, verify } = await readFields(definition, ociRepositorySpec, ['spec']);
    const { cosignKeyFile, allowedSignersFile } = context.settings.sources.get(settings.source) ?? {};
    if (!verify || cosignKeyFile || allowedSignersFile || skipsVerification(this.scope, url)) return;
    const why = `it stands for [sources.${settings.source}], which demands no signature`;
    throw await cannotVerify(definition, ['spec', 'verify'], url, why, this.scope);
  }

  private async ownTree(commit: string | undefined): Promise<Tree> {
    const { context, settings, root } = this.scope;
    return commit ? context.tree(settings.source, commit, { exact: true }) : root;
  }

  private async checkNamespace({ from, field, to }: Reference): Promise<void> {
    if (!this.installation.noCrossNamespaceRefs || to.namespace === from.namespace) return;
    const message = `names ${describe(to)}, and the tree runs Flux with --no-cross-namespace-refs`;
    throw await fieldError(from, field, message, 'not-allowed');
  }

  private async git(
    definition: Definition,
    isOwn: boolean,
    next: (other: Reference) => Promise<Artifact>,
    commit?: string,
  ): Promise<Artifact> {
    const { scope } = this;
    const spec = await readFields(definition, gitRepositorySpec, ['spec']);
    const isChecked = isOwn && scope.context.settings.sources.get(scope.settings.source)?.allowedSignersFile;
    if (spec.verify && !isChecked && !skipsVerification(scope, spec.url)) {
      const why = "trueup checks commits only in the tree's own source, against its allowed_signers_file";
      throw await cannotVerify(definition, ['spec', 'verify'], spec.url, why, scope);
    }
    const fetched = isOwn
      ? undefined
      : await this.fetchGit(definition, commit ? { url: spec.url, ref: commit } : gitRequestOf(spec));
    const files = fetched?.tree ?? (await this.ownTree(commit));
    const pins = fetched ? [fetched.pin] : [];
    const at = (other: string): Promise<Artifact> => this.git(definition, isOwn, next, other);
    if (!spec.include?.length) return { tree: await this.filter(files, spec), pins, files, pathOf: String, at };

    const all = borrowedFrom(files, await this.checkedOut(files, spec));
    for (const [index, { repository, fromPath, toPath }] of spec.include.entries()) {
      const field = ['spec', 'include', index];
      const other = await next(referenceAt(definition, [...field, 'repository'], 'GitRepository'));
      const entries = await other.tree.list(inSource(fromPath));
      if (entries.length === 0)
        throw await fieldError(definition, field, `finds no ${fromPath} to include`, 'missing-path');
      for (const entry of entries) {
        const path = inSource(`${toPath || repository.name}/${nameWithin(inSource(fromPath), entry.path)}`);
        all.set(path, { tree: other.tree, entry });
      }
      pins.push(...other.pins);
    }
    const tree = await this.filter(treeOfBorrowed(files.commit, all), { ignore: spec.ignore });
    return { tree, pins, files, pathOf: String, at };
  }

  private async fetchGit(definition: Definition, request: GitRequest): Promise<PinnedTree> {
    const { scope } = this;
    const credentials = await credentialsOf(definition, scope, this.request.sealed);
    return scope.fetcher
      .git({ ...request, credentials })
      .catch(atField(definition, ['spec', 'url']))
      .catch((error: unknown) => {
        if (!(error instanceof TrueupError) || error.code !== 'remote-not-allowed') throw error;
        const hint = `If it is this repository, add it to aliases in [sources.${scope.settings.source}] instead`;
        throw new FetchError(error.code, `${error.message}\n${hint}`, error.source);
      });
  }

  private async oci(definition: Definition): Promise<Artifact> {
    const { scope } = this;
    const { url, ref = {}, layerSelector, ignore } = await readFields(definition, ociRepositorySpec, ['spec']);
    const { tree: files, pin } = await scope.fetcher
      .artifact({
        url,
        digest: ref.digest,
        range: ref.semver,
        tag: ref.tag,
        tagFilter: ref.semverFilter,
        mediaType: layerSelector?.mediaType,
        keys: await signingKeys(definition, ['spec', 'verify'], url, scope),
        credentials: await credentialsOf(definition, scope, this.request.sealed),
      })
      .catch(atField(definition, ['spec', 'url']));
    const tree = layerSelector?.operation === 'copy' ? files : await this.filter(files, { ignore });
    return { tree, pins: [pin], files, pathOf: String };
  }

  private async checkedOut(tree: Tree, { recurseSubmodules, sparseCheckout }: Filter): ReturnType<Tree['list']> {
    const entries = (!recurseSubmodules && tree.withoutSubmodules?.()) || (await tree.list(''));
    return sparseCheckout?.length ? sparseCheckout.flatMap((folder) => within(entries, inSource(folder))) : entries;
  }

  /** The artifact of a tree, or of one folder in it. */
  private filter(tree: Tree, filter: Filter, folder = ''): Promise<Tree> {
    if (!this.filtered.has(tree)) this.filtered.set(tree, new Map());
    const known = this.filtered.get(tree) as Map<string, Promise<Tree>>;
    const key = JSON.stringify([filter.ignore, filter.recurseSubmodules, filter.sparseCheckout, folder]);
    const make = async (): Promise<Tree> => {
      const kept = await keptFiles(tree, within(await this.checkedOut(tree, filter), folder), filter.ignore);
      return treeOfBorrowed(
        tree.commit,
        new Map(kept.map((entry) => [nameWithin(folder, entry.path), { tree, entry }])),
      );
    };
    return remember(known, key, make).catch((error: unknown) => {
      known.delete(key);
      throw error;
    });
  }
}

/** Whether this path of the tree's own source is the top of the tree. */
export function isTopOfTree(path: string | undefined, { settings }: UnitScope): boolean {
  return inSource(`${settings.ownSourceRoot ?? ''}/${inSource(path)}`) === settings.path;
}
