import { stringify } from 'smol-toml';
import { appNameOf, asAppName } from '../app-name.js';
import type { Folder } from './folders.js';

export interface Findings {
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

function namesOf({ repository, folders }: Findings): string[] {
  const short = folders.map(({ path }) => appNameOf(repository, path));
  const isShared = (name: string): boolean => short.indexOf(name) !== short.lastIndexOf(name);
  return short
    .map((name, index) => (isShared(name) ? asAppName(folders[index]?.path ?? '') : name))
    .map((name, index, all) => (all.indexOf(name) === index ? name : asAppName(`${name}-${index + 1}`)));
}

export function configText(findings: Findings): string {
  const { url, ref, context, namespace, folders } = findings;
  const names = namesOf(findings);
  const apps = folders.map(({ rival, ...keys }, index) => {
    const text = section(`apps.${names[index]}`, { ...keys, namespace });
    const why = `It has the same base as ${JSON.stringify(rival)}, so it may be meant for another cluster.\n`;
    return rival ? (why + text).replace(/^(?=.)/gm, '# ') : text;
  });
  const cluster = context
    ? `# Named, so that switching kubectl's context never sends these apps elsewhere.\n${section('clusters.default', { context })}`
    : '# The cluster is found as kubectl finds it. To pin one:\n# [clusters.default]\n# context = "prod"\n';
  return [section('sources.main', { url, ref }), cluster, ...apps].join('\n');
}
