import { posix } from 'node:path';
import { at, type Json, listAt, stringAt } from '../../../../model/json.js';
import { KUSTOMIZATIONS } from '../../../../render/markers.js';
import { withoutCredentials } from '../../../../sources/git/address.js';
import type { Address, File, FoundTree, TreeFinder } from './types.js';

interface Written {
  file: string;
  document: Json;
  kind: string;
  name: string;
}

const isWithin = (folder: string, path: string): boolean => folder === '.' || `${path}/`.startsWith(`${folder}/`);
const folderOf = (path = '.'): string => posix.normalize(`./${path}/`).replace(/(.)\/$/, '$1');

function definitionsIn(files: File[]): Written[] {
  return files.flatMap(({ path: file, documents }) =>
    documents.flatMap((document) => {
      const [kind = '', name = ''] = [stringAt(document, 'kind'), stringAt(document, 'metadata', 'name')];
      const isFluxs = /fluxcd\.(io|controlplane\.io)\//.test(stringAt(document, 'apiVersion') ?? '');
      return isFluxs && !/(^|\/)\./.test(file) ? { file, document, kind, name } : [];
    }),
  );
}

function pathOf({ document }: Written): string {
  return folderOf(stringAt(document, 'spec', 'path'));
}

/** The folders and files that a build of these paths can reach. */
function reachedFrom(paths: string[], files: File[]): string[] {
  const kustomizations = files.filter(({ path }) => KUSTOMIZATIONS.includes(posix.basename(path)));
  const reached = new Set(paths);
  for (const folder of reached)
    for (const { path, documents } of kustomizations.filter(({ path }) => isWithin(folder, path)))
      for (const used of ['resources', 'bases', 'components'].flatMap((key) => listAt(documents[0], key))) {
        const target = folderOf(posix.join(posix.dirname(path), String(used)));
        if (!isWithin(folder, target)) reached.add(target);
      }
  return [...reached];
}

/** What `flux bootstrap` or the Flux Operator was given. A folder that its own Kustomization renders is a weaker sign. */
function declaredTops(files: File[], definitions: Written[]): string[] {
  const bootstrapped = files
    .filter(({ path, text }) => /(^|\/)flux-system\/kustomization\.yaml$/.test(path) && text.includes('gotk-sync'))
    .map(({ path }) => posix.dirname(posix.dirname(path)));
  const synced = files.flatMap(({ documents }) =>
    documents.flatMap((document) =>
      [['spec'], ['spec', 'values', 'instance'], ['instance']].flatMap(
        (at) => stringAt(document, ...at, 'sync', 'path') ?? [],
      ),
    ),
  );
  // An artifact may be pushed from a folder of the repository, so the path may be the end of one.
  const folders = [...new Set(definitions.map(({ file }) => posix.dirname(file)))];
  const found = synced
    .map(folderOf)
    .flatMap((path) =>
      folders.some((folder) => isWithin(path, folder))
        ? path
        : (folders.find((folder) => folder.endsWith(`/${path}`)) ?? []),
    );
  const own = definitions.filter(
    (each) => each.kind === 'Kustomization' && pathOf(each) !== '.' && isWithin(pathOf(each), each.file),
  );
  // Often only a patch, which gives one cluster's path to a shared Kustomization.
  const named = definitions
    .filter(({ kind, name }) => kind === 'Kustomization' && name === 'flux-system')
    .map(pathOf)
    .filter((path) => path !== '.' && files.some((file) => isWithin(path, file.path)));
  const declared = [...bootstrapped, ...found, ...named];
  return [...declared, ...own.map(pathOf).filter((path) => declared.length === 0 || /(^|\/)clusters\//.test(path))];
}

/** Otherwise, the folders of the units that no Kustomization reaches. */
function unreachedTops(files: File[], definitions: Written[]): string[] {
  const kustomizations = definitions.filter(({ kind }) => kind === 'Kustomization');
  const reached = reachedFrom(
    kustomizations.map(pathOf).filter((path) => path !== '.'),
    files,
  );
  const units = kustomizations.length > 0 ? kustomizations : definitions.filter(({ kind }) => kind === 'HelmRelease');
  const folders = units
    .map(({ file }) => file)
    .filter((file) => !reached.some((path) => isWithin(path, file)))
    .map(posix.dirname);
  const common = (folder: string): string =>
    folders.every((each) => isWithin(folder, each)) ? folder : common(posix.dirname(folder));
  const inClusters = folders.flatMap((folder) => /^(.*\/)?clusters\/[^/]+/.exec(folder)?.[0] ?? []);
  if (inClusters.length > 0) return inClusters;
  return kustomizations.length > 0 || !folders[0] ? folders : [common(folders[0])];
}

/** The keys that tell where the tree's own source is, if it is not the GitRepository flux-system. */
function ownSourceKeys(path: string, files: File[], definitions: Written[]): FoundTree['keys'] {
  const units = definitions.filter(({ kind, file }) => kind === 'Kustomization' && isWithin(path, file));
  const holds = (folder: string): boolean => files.some((file) => isWithin(folder, file.path));
  for (const unit of units) {
    const [kind, name = '', namespace] = ['kind', 'name', 'namespace'].map((key) =>
      stringAt(unit.document, 'spec', 'sourceRef', key),
    );
    const isDefined = definitions.some((each) => each.kind === kind && each.name === name);
    if (isDefined || !/^(Git|OCI)Repository$/.test(kind ?? '')) continue;
    const steps = kind === 'OCIRepository' ? path.split('/') : [];
    const root = ['', ...steps.map((_, i) => steps.slice(0, i + 1).join('/'))].find((each) =>
      holds(posix.join(each, pathOf(unit))),
    );
    const source = `${namespace ?? stringAt(unit.document, 'metadata', 'namespace') ?? 'flux-system'}/${name}`;
    if (root !== undefined)
      return { own_source: source === 'flux-system/flux-system' ? undefined : source, own_source_root: root };
  }
  return undefined;
}

/** A signature by a cosign key is the only kind that trueup checks for a source. */
function unverifiableIn(definitions: Written[]): string[] {
  const urlsOf = (kind: string, name: string | undefined): string[] =>
    definitions.flatMap((each) =>
      each.kind === kind && each.name === name ? (stringAt(each.document, 'spec', 'url') ?? []) : [],
    );
  const urls = definitions.flatMap(({ kind, document }) => {
    const spec = at(document, 'spec', 'chart', 'spec') ?? at(document, 'spec');
    const hasKey = stringAt(spec, 'verify', 'secretRef', 'name') && stringAt(spec, 'verify', 'provider') !== 'notation';
    if (!at(spec, 'verify') || (hasKey && kind !== 'GitRepository')) return [];
    const chartIn = (url: string): string => `${url.replace(/\/$/, '')}/${stringAt(spec, 'chart')}`;
    return stringAt(spec, 'url') ?? urlsOf('HelmRepository', stringAt(spec, 'sourceRef', 'name')).map(chartIn);
  });
  return [...new Set(urls.map(withoutCredentials))].sort();
}

/** Flux runs one tree on a cluster, so each further one is for another. */
function trees(files: File[]): FoundTree[] {
  const definitions = definitionsIn(files);
  if (!definitions.some(({ kind }) => kind === 'Kustomization' || kind === 'HelmRelease')) return [];
  const declared = declaredTops(files, definitions);
  const all = [...new Set(declared.length > 0 ? declared : unreachedTops(files, definitions))].sort();
  const tops = all.filter((path) => !all.some((other) => other !== path && isWithin(other, path)));
  const unverifiable = unverifiableIn(definitions);
  return tops.map((path, i) => ({
    path,
    rival: i > 0 ? tops[0] : undefined,
    keys: ownSourceKeys(path, files, definitions),
    unverifiable,
  }));
}

function addresses(files: File[]): Address[] {
  const definitions = definitionsIn(files);
  const readsFrom = ({ kind, name }: Written): string[] =>
    definitions.flatMap(({ document }) => {
      const user = at(document, 'spec', 'chart', 'spec') ?? at(document, 'spec');
      const isIt = stringAt(user, 'sourceRef', 'kind') === kind && stringAt(user, 'sourceRef', 'name') === name;
      return isIt ? (stringAt(user, 'path') ?? stringAt(user, 'chart') ?? []) : [];
    });
  const all = definitions.flatMap((source): Address[] => {
    const url = stringAt(source.document, 'spec', 'url');
    if (!url || !/^(Git|OCI|Helm)Repository$/.test(source.kind)) return [];
    return [
      source.kind === 'GitRepository'
        ? { url, paths: readsFrom(source), isOwn: source.name === 'flux-system' }
        : { url },
    ];
  });
  // A private twin of the repository has the same paths. Only the one that is read most can be this one.
  const [main] = all.toSorted(
    (a, b) => Number(!!b.isOwn) - Number(!!a.isOwn) || (b.paths?.length ?? 0) - (a.paths?.length ?? 0),
  );
  const nameOf = (url = ''): string => posix.basename(url, '.git');
  return all.map((address) => (nameOf(address.url) === nameOf(main?.url) ? address : { url: address.url }));
}

export const flux: TreeFinder = { tool: 'flux', title: 'Flux', trees, addresses };
