import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { addressName, parseRemoteAddress } from '../../../../config/address.js';
import { parseDocuments } from '../../../../manifest/parse.js';
import { decodeText } from '../../../../manifest/text.js';
import { isObject, listAt, stringAt } from '../../../../model/json.js';
import { inParallel } from '../../../../reconcile/index.js';
import { gitAddressOf, isRemote, kindOf } from '../../../../render/kustomize/address.js';
import { KUSTOMIZATION, rewriteReferences } from '../../../../render/kustomize/references.js';
import { CHART, KUSTOMIZATIONS } from '../../../../render/markers.js';
import { hostAndPath, withoutCredentials } from '../../../../sources/git/address.js';
import type { Checkout } from '../checkout.js';
import { argocd } from './argocd.js';
import { flux } from './flux.js';
import type { Address, File, FoundTree, TreeFinder } from './types.js';

const FINDERS: TreeFinder[] = [flux, argocd];

export interface Trees {
  trees: (FoundTree & Pick<TreeFinder, 'tool' | 'title'>)[];
  /** Other addresses by which the files name this repository. */
  aliases: string[];
  remotes: string[];
  /** Names and addresses of further clusters. */
  destinations: string[];
}

/** A file that cannot be read is left for the first sync to report. */
async function read(root: string, path: string): Promise<File> {
  const text = await readFile(join(root, path))
    .then((bytes) => decodeText(bytes, path))
    .catch(() => '');
  const { documents = [] } = (await parseDocuments(text, path).catch(() => undefined)) ?? {};
  return { path, text, documents: documents.map(({ value }) => value) };
}

/** A file's address is cut before its version, so that the next version needs no new entry. */
function repositoryOf(reference: string, isFile: boolean): string[] {
  try {
    return [
      isFile || kindOf(reference) === 'file'
        ? reference.replace(/(?<=\/\/.+)\/[^/]*\d+\.\d+[^/]*\/.*/, '')
        : gitAddressOf(reference).url,
    ];
  } catch {
    return [];
  }
}

/** What kustomizations and charts fetch, whichever tool renders them. */
async function renderersAddresses({ path, documents: [document] }: File): Promise<Address[]> {
  const name = posix.basename(path);
  const each = (list: string, key: string): string[] =>
    listAt(document, list).flatMap((item) => stringAt(item, key) ?? []);
  if (name === CHART) return each('dependencies', 'repository').map((url) => ({ url }));
  if (!KUSTOMIZATIONS.includes(name) || !isObject(document)) return [];
  const urls = each('helmCharts', 'repo');
  await rewriteReferences(
    document,
    { ...KUSTOMIZATION, helmcharts: { valuesfile: 'config' } },
    async (written, use) => {
      const reference = use.endsWith('data') ? written.slice(written.indexOf('=') + 1) : written;
      // Text with white space in it is written in place.
      if (isRemote(reference) && !/\s/.test(reference.trim()))
        urls.push(...repositoryOf(reference, use !== 'resource'));
      return written;
    },
  );
  return urls.map((url) => ({ url }));
}

function isOwn({ root, remote }: Checkout, { url, paths = [] }: Address): boolean {
  const nameOf = (address: string): string => posix.basename(hostAndPath(address), '.git');
  if (remote && hostAndPath(remote) === hostAndPath(url)) return true;
  // Many repositories have a folder named `manifests`.
  if (remote && parseRemoteAddress(remote) && nameOf(remote) !== nameOf(url)) return false;
  if (nameOf(url) === posix.basename(root)) return true;
  const telling = paths.map((path) => posix.normalize(path)).filter((path) => !/^(\.\/?|\/)$|^\.\./.test(path));
  return telling.length > 0 && telling.filter((path) => existsSync(join(root, path))).length * 2 > telling.length;
}

/** The Flux and Argo CD trees of a checkout, and the addresses that they need. With `only`, those of these folders that hold one. */
export async function findTrees(checkout: Checkout, only?: string[]): Promise<Trees> {
  const paths = [...new Set([...checkout.files, ...checkout.withAddresses])];
  const files = await inParallel(paths, (path) => read(checkout.root, path));
  const within = (folder: string): File[] =>
    files.filter(({ path }) => folder === '.' || `${path}/`.startsWith(`${folder}/`));
  const trees = FINDERS.flatMap(({ tool, title, trees }) => {
    const all = trees(files);
    const named = (path: string): FoundTree => {
      const { rival, ...known } = all.find((tree) => tree.path === path) ?? { path };
      return known;
    };
    const found = only?.filter((path) => trees(within(path)).length > 0).map(named) ?? all;
    return found.map((tree) => ({ ...tree, tool, title }));
  });
  const used = FINDERS.filter((finder) => trees.some(({ tool }) => tool === finder.tool));
  const rendered = used.length > 0 ? await Promise.all(files.map(renderersAddresses)) : [];
  const named = [...used.flatMap((finder) => finder.addresses(files)), ...rendered.flat()];
  const byUrl = new Map<string, string[]>();
  for (const { url, paths = [] } of named) {
    if (!/[{$]/.test(url) && parseRemoteAddress(url)) byUrl.set(url, [...(byUrl.get(url) ?? []), ...paths]);
  }
  const declared = new Set(named.flatMap(({ url, isOwn }) => (isOwn ? url : [])));
  const own = [...byUrl].flatMap(([url, paths]) => (declared.has(url) || isOwn(checkout, { url, paths }) ? url : []));
  const isOther = (url: string): boolean => !own.some((each) => hostAndPath(each) === hostAndPath(url));
  const prefixes = [...byUrl.keys()]
    .filter(isOther)
    .flatMap((url) => parseRemoteAddress(url) ?? [])
    .map(addressName);
  const aliases = own.filter((url) => hostAndPath(url) !== hostAndPath(checkout.remote ?? ''));
  return {
    trees,
    aliases: [...new Map(aliases.map((url) => [hostAndPath(url), withoutCredentials(url)])).values()].sort(),
    remotes: [...new Set(prefixes)].sort(),
    destinations: used.flatMap((finder) => finder.destinations?.(files) ?? []),
  };
}
