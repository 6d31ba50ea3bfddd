import { stringify } from 'smol-toml';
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

function treeSections({ repository, trees, remotes }: Findings): string[] {
  const names = namesOf(
    repository,
    trees.map(({ path }) => ({ path: path.replace(/(\/application)?\.(ya?ml|json)$/, '') })),
  );
  const tables = trees.map(({ tool, title, path, rival, keys, unverifiable }, index) => {
    const text = section(`${tool}.${names[index]}`, { path, ...keys });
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
  const names = namesOf(repository, folders);
  const apps = folders.map(({ rival, ...keys }, index) => {
    const text = section(`apps.${names[index]}`, { ...keys, namespace });
    const why = `It has the same base as ${JSON.stringify(rival)}, so it may be meant for another cluster.\n`;
    return rival ? commented(why + text) : text;
  });
  const cluster = context
    ? `# Named, so that switching kubectl's context never sends these apps elsewhere.\n${section('clusters.default', { context })}`
    : '# The cluster is found as kubectl finds it. To pin one:\n# [clusters.default]\n# context = "prod"\n';
  return [section('sources.main', { url, ref, aliases }), cluster, ...apps, ...treeSections(findings)].join('\n');
}
