import { stringify } from 'smol-toml';
import { DEFAULT_CLUSTER } from '../../../config/schema.js';
import { appNameOf, asAppName } from '../app-name.js';
import type { Folder } from './folders.js';
import type { Trees } from './trees/index.js';

export interface Findings extends Trees {
  url: string;
  /** What an app at the root is named after. */
  repository: string;
  ref?: string;
  context?: string;
  namespace?: string;
  folders: Folder[];
}

function section(heading: string, keys: Record<string, string | string[] | undefined>): string {
  const given = Object.entries(keys).filter(([, value]) => value?.length);
  return `[${heading}]\n${given.length > 0 ? stringify(Object.fromEntries(given)) : ''}`;
}

function namesOf(repository: string, folders: Folder[]): string[] {
  const short = folders.map(({ path }) => appNameOf(repository, path));
  const isShared = (name: string): boolean => short.indexOf(name) !== short.lastIndexOf(name);
  return short
    .map((name, index) => (isShared(name) ? asAppName(folders[index]?.path ?? '') : name))
    .map((name, index, all) => (all.indexOf(name) === index ? name : asAppName(`${name}-${index + 1}`)));
}

function commented(text: string): string {
  return text.replace(/^(?=.)/gm, '# ');
}

/** Only a person may decide to drop a signature check. */
function offerToSkip(urls: string[] = []): string {
  const why = 'trueup cannot check the signatures of these sources, so their units fail. To use them unverified:\n';
  return urls.length > 0 ? commented(why + stringify({ skip_verify: urls })) : '';
}

/** Each names a context, so that its apps never go to whichever one is current. `argocd cluster add` names a cluster after its context. */
function clusterSections(destinations: string[]): string[] {
  const taken = new Set([DEFAULT_CLUSTER, ...destinations]);
  return destinations.map((destination) => {
    const note = '# A destination of the Applications. Check that this is its context.\n';
    if (destination !== DEFAULT_CLUSTER && /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/i.test(destination))
      return note + section(`clusters.${destination}`, { context: destination });
    const wanted = asAppName(destination.replace(/^https?:\/\//, ''));
    let name = wanted;
    for (let n = 2; taken.has(name); n++) name = asAppName(`${wanted}-${n}`);
    taken.add(name);
    return note + section(`clusters.${name}`, { context: destination, aliases: [destination] });
  });
}

function treeSections({ repository, trees, remotes }: Findings, cluster?: string): string[] {
  const names = namesOf(
    repository,
    trees.map(({ path }) => ({ path: path.replace(/(\/application)?\.(ya?ml|json)$/, '') })),
  );
  const tables = trees.map(({ tool, title, path, rival, keys, unverifiable }, index) => {
    const text = section(`${tool}.${names[index]}`, { path, ...keys, cluster });
    if (rival)
      return commented(`It is like ${JSON.stringify(rival)}, so it may be meant for another cluster.\n${text}`);
    return `# A tree for ${title}, as it stands. To take its objects over, add: take_over = ["${tool}"]\n${text}${offerToSkip(unverifiable)}`;
  });
  const entries = remotes.map((url) => section('[remotes]', { url }));
  const note = '# What its files fetch. A server may send trueup on to another host, which then needs an entry too.\n';
  return [...tables, ...entries.map((entry, index) => (index === 0 ? note + entry : entry))];
}

export function configText(findings: Findings): string {
  const { url, repository, ref, context, namespace, folders, aliases } = findings;
  const others = clusterSections(findings.destinations);
  const own = others.length > 0 ? DEFAULT_CLUSTER : undefined;
  const names = namesOf(repository, folders);
  const apps = folders.map(({ rival, ...keys }, index) => {
    const text = section(`apps.${names[index]}`, { ...keys, namespace, cluster: own });
    const why = `It has the same base as ${JSON.stringify(rival)}, so it may be meant for another cluster.\n`;
    return rival ? commented(why + text) : text;
  });
  const cluster = context
    ? `# Named, so that switching kubectl's context never sends these apps elsewhere.\n${section('clusters.default', { context })}`
    : `# The cluster is found as kubectl finds it. To pin one:\n${own ? '' : '# '}[clusters.default]\n# context = "prod"\n`;
  return [
    section('sources.main', { url, ref, aliases }),
    cluster,
    ...others,
    ...apps,
    ...treeSections(findings, own),
  ].join('\n');
}
