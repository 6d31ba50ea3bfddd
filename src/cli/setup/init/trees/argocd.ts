import { posix } from 'node:path';
import { fixedPart, mayDefine, pathsOf, sourcesIn } from '../../../../apps/argocd/written.js';
import { listAt, stringAt } from '../../../../model/json.js';
import { CHART, KUSTOMIZATIONS } from '../../../../render/markers.js';
import type { Address, File, FoundTree, TreeFinder } from './types.js';

const isWithin = (folder: string, path: string): boolean => folder === '.' || `${path}/`.startsWith(`${folder}/`);

function addressesIn(file: File): Address[] {
  const sources = file.documents.flatMap(sourcesIn);
  const values = sources.flatMap((source) => listAt(source, 'helm', 'valueFiles').map(String));
  const lent = (ref?: string): string[] =>
    values.filter((name) => name.startsWith(`$${ref}/`)).map((name) => fixedPart(name.replace(/^[^/]*\//, '')));
  // A template cannot be parsed, but may still spell an address out.
  const spelt =
    file.documents.length > 0
      ? []
      : [...file.text.matchAll(/repoURL:\s*["']?([^\s"']+)/g)].map(([, url]) => ({ repoURL: url ?? '' }));
  return [
    ...[...sources, ...spelt].map((source): Address => {
      const url = stringAt(source, 'repoURL') ?? '';
      const isRegistry = !url.includes('://') && !url.includes('@');
      return { url: isRegistry ? `oci://${url}` : url, paths: [...pathsOf(source), ...lent(stringAt(source, 'ref'))] };
    }),
    ...values.map((url) => ({ url })),
  ];
}

/** The chart that the file is a template or the values of. */
function chartOf(path: string, files: File[]): File | undefined {
  return files.find((file) => {
    const within = (name: string): string => posix.join(posix.dirname(file.path), name);
    return (
      posix.basename(file.path) === CHART && (path === within('values.yaml') || isWithin(within('templates'), path))
    );
  });
}

/** Argo CD's own chart `argocd-apps` makes definitions of its values. */
function defines({ path, text }: File, files: File[]): boolean {
  if (/(^|\/)\./.test(path)) return false;
  const chart = posix.basename(path) === 'values.yaml' ? chartOf(path, files) : undefined;
  const dependencies = listAt(chart?.documents[0], 'dependencies');
  return mayDefine(text) || dependencies.some((each) => stringAt(each, 'name') === 'argocd-apps');
}

/** What is given to Argo CD or kubectl for this file: its chart, the kustomization that leads to it, its folder, or itself. */
function entryFor(path: string, files: File[]): string {
  const chart = chartOf(path, files);
  if (chart) return posix.dirname(chart.path);
  const seen = [path];
  for (const used of seen) {
    const user = files.find(({ path: other, documents: [document] }) => {
      const uses = ['resources', 'bases', 'components'].flatMap((key) => listAt(document, key));
      return (
        KUSTOMIZATIONS.includes(posix.basename(other)) &&
        uses.some((name) => posix.join(posix.dirname(other), `${name}/`) === `${used}/`)
      );
    });
    if (user && !seen.includes(posix.dirname(user.path))) seen.push(posix.dirname(user.path));
  }
  if (seen.length > 1) return seen.at(-1) as string;
  const folder = posix.dirname(path);
  // That kustomization or chart leaves the file out, and the top of a repository holds much else.
  const isTaken = files.some((file) =>
    [CHART, ...KUSTOMIZATIONS].some((name) => file.path === posix.join(folder, name)),
  );
  return isTaken || folder === '.' ? path : folder;
}

function commonFolder([first = '.', ...others]: string[]): string {
  return others.every((other) => isWithin(first, other)) ? first : commonFolder([posix.dirname(first), ...others]);
}

/** The tops are the folders that no definition elsewhere renders. */
function trees(files: File[]): FoundTree[] {
  const defining = files.filter((file) => defines(file, files));
  const entries = new Map<string, File[]>();
  for (const file of defining) {
    const entry = entryFor(file.path, files);
    entries.set(entry, [...(entries.get(entry) ?? []), file]);
  }
  const renders = (from: string, to: string): boolean =>
    !!entries
      .get(from)
      ?.flatMap(({ documents }) => documents.flatMap(sourcesIn))
      .flatMap(pathsOf)
      .some((path) => path !== '.' && isWithin(path, to));
  const all = [...entries.keys()];
  // A file that is an entry by itself lies beside a kustomization that leaves it out.
  const isRendered = (entry: string, i: number): boolean =>
    !entries.get(entry)?.some(({ path }) => path === entry) &&
    all.some(
      (other, j) =>
        j !== i &&
        renders(other, entry) &&
        (!renders(entry, other) || j < i || entries.get(other)?.[0]?.path === other),
    );
  const tops = all.filter((entry, i) => !isRendered(entry, i));
  const namesIn = (entry: string): string[] =>
    (entries.get(entry) ?? []).flatMap(({ documents }) =>
      documents.map((each) => `${stringAt(each, 'kind')} ${stringAt(each, 'metadata', 'name')}`),
    );
  const found = tops.map((path, i) => ({
    path,
    rival: tops
      .slice(0, i)
      .find((other) => namesIn(other).some((name) => name.startsWith('Application') && namesIn(path).includes(name))),
  }));
  // Projects count only in their own tree, so folders side by side become one.
  const common = commonFolder(tops);
  const isPlain = !files.some(({ path }) => [CHART, ...KUSTOMIZATIONS].some((name) => path === `${common}/${name}`));
  return found.length > 1 && common !== '.' && isPlain && !found.some(({ rival }) => rival)
    ? [{ path: common }]
    : found;
}

export const argocd: TreeFinder = {
  tool: 'argocd',
  title: 'Argo CD',
  trees,
  addresses: (files) => files.flatMap(addressesIn),
};
