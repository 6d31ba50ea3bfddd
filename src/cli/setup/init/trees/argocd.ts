import { posix } from 'node:path';
import { isLocal } from '../../../../apps/argocd/clusters.js';
import { fixedPart, mayDefine, pathsOf, sourcesIn } from '../../../../apps/argocd/written.js';
import { at, listAt, stringAt } from '../../../../model/json.js';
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

/** A chart may make definitions of its values, as Argo CD's own `argocd-apps` does. Values for a chart elsewhere define nothing here. */
function defines({ path, text, documents }: File, files: File[]): boolean {
  if (/(^|\/)\./.test(path)) return false;
  const chart = posix.basename(path) === 'values.yaml' ? chartOf(path, files) : undefined;
  const dependencies = listAt(chart?.documents[0], 'dependencies');
  if (dependencies.some((each) => stringAt(each, 'name') === 'argocd-apps')) return true;
  if (chart || documents.length === 0) return mayDefine(text);
  return documents
    .flatMap((document) => [document, ...listAt(document, 'items')])
    .some((each) => mayDefine(`apiVersion: ${stringAt(each, 'apiVersion')}\nkind: ${stringAt(each, 'kind')}`));
}

/** The folders that a file's definitions render. A template cannot be parsed, but may still spell one out. */
function renderedBy({ text, documents }: File): string[] {
  if (documents.length > 0) return documents.flatMap(sourcesIn).flatMap(pathsOf);
  return [...text.matchAll(/^[ \t-]*path: *["']?([^\s"']+)/gm)].map(([, path = '']) => fixedPart(path));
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
      ?.flatMap(renderedBy)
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
  const hasProjects = defining.some(({ text }) => /\bkind"?:\s*["']?AppProject\b/.test(text));
  // Its folder's kustomization leaves this file out, and it renders neither that folder nor definitions. It has probably been switched off.
  const isIdle = (top: string): boolean => {
    const paths = entries.get(top)?.flatMap((file) => (file.path === top ? renderedBy(file) : [])) ?? [];
    const isElsewhere = (path: string): boolean => !isWithin(posix.dirname(top), path);
    return paths.length > 0 && paths.every(isElsewhere) && !all.some((to) => renders(top, to));
  };
  return joined(found, files, hasProjects, isIdle);
}

/** Projects count only in their own tree, so tops side by side become one. */
function joined(
  found: FoundTree[],
  files: File[],
  hasProjects: boolean,
  isIdle: (top: string) => boolean,
): FoundTree[] {
  const tops = found.flatMap(({ path, rival }) => (rival ? [] : path));
  const [path, ...others] = tops;
  if (!path || others.length === 0) return found;
  const holds = (folder: string, names: string[]): boolean =>
    files.some((file) => names.some((name) => file.path === posix.join(folder, name)));
  const isBuilt = (folder: string): boolean => holds(folder, [CHART, ...KUSTOMIZATIONS]);
  // A folder's reading passes over a chart, and over all that a kustomization leaves out.
  const isRead = (top: string, folder: string): boolean => {
    if (!isWithin(folder, top) || isBuilt(folder) || holds(top, [CHART])) return false;
    for (let above = posix.dirname(top); above !== '.' && isWithin(folder, above); above = posix.dirname(above))
      if (isBuilt(above)) return false;
    return true;
  };
  const common = commonFolder(tops);
  const rivals = found.filter(({ rival }) => rival);
  if (
    common !== '.' &&
    rivals.length === 0 &&
    !isBuilt(common) &&
    tops.every((top) => isIdle(top) || isRead(top, common))
  )
    return [{ path: common }];
  if (!hasProjects) return found;
  const [first = path, ...more] = tops.filter((top) => !tops.some((other) => other !== top && isRead(top, other)));
  return [{ path: first, keys: { more_paths: more } }, ...rivals];
}

/** Those that are spelt out. */
function destinations(files: File[]): string[] {
  const documents = files.filter(({ path }) => !/(^|\/)\./.test(path)).flatMap((file) => file.documents);
  const written = documents
    .filter((each) => stringAt(each, 'apiVersion')?.startsWith('argoproj.io/'))
    .map((each) => at(each, 'spec', 'destination') ?? at(each, 'spec', 'template', 'spec', 'destination'))
    .flatMap((each) => stringAt(each, 'name') || stringAt(each, 'server') || []);
  return [...new Set(written)].filter((each) => each !== 'in-cluster' && !isLocal(each) && !/[{$<]/.test(each)).sort();
}

export const argocd: TreeFinder = {
  tool: 'argocd',
  title: 'Argo CD',
  trees,
  destinations,
  addresses: (files) => files.flatMap(addressesIn),
};
