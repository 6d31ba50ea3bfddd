// What source-controller leaves out of an artifact. Its patterns are go-git's: unlike in git, the last one that matches
// a file decides, even where an earlier one has excluded the file's folder.
import { posix } from 'node:path';
import { decodeText } from '../../../manifest/text.js';
import { parentOf, readOne } from '../../../render/files.js';
import type { Tree, TreeEntry } from '../../../sources/tree.js';
import { globMatcher } from '../glob.js';

const OF_GIT = '.git/ .gitignore .gitmodules .gitattributes';
const BY_DEFAULT = `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip
  .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml
  codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`;

interface Pattern {
  keeps: boolean;
  matches(path: string): boolean;
}

/** How many steps of the path the pattern takes up, or 0 if it does not match. */
function stepsMatched(pattern: string): (steps: string[]) => number {
  const parts = (pattern.includes('/') ? pattern : `**/${pattern}`).split('/').filter(Boolean);
  const tests = parts.map((part) => (part === '**' ? undefined : globMatcher(part)));
  if (pattern.includes('/') && parts.some((part) => part !== '**' && part.includes('**'))) return () => 0;
  if (pattern === '**') return () => 1;
  return (steps) => {
    let next = 0;
    for (const [index, fits] of tests.entries()) {
      if (!fits) continue;
      const maySkip = index > 0 && !tests[index - 1];
      const found = steps.findIndex((step, i) => (maySkip ? i >= next : i === next) && fits(step));
      if (found < 0) return 0;
      next = found + 1;
    }
    return next;
  };
}

function patternOf(line: string, folder = ''): Pattern {
  const text = line.replace(/^!/, '').replace(/(?<!\\) +$/, '');
  const matched = stepsMatched(text.replace(/\/$/, ''));
  const prefix = folder && `${folder}/`;
  return {
    keeps: line.startsWith('!'),
    matches(path) {
      if (!path.startsWith(prefix)) return false;
      const steps = path.slice(prefix.length).split('/');
      const count = matched(steps);
      return count > 0 && (!text.endsWith('/') || count < steps.length);
    },
  };
}

function patternsIn(text: string, folder = ''): Pattern[] {
  const lines = text.split(/\r\n?|\n/).filter((line) => !line.startsWith('#') && line.trim() !== '');
  return lines.map((line) => patternOf(line, folder));
}

/** Any pattern at all turns the default list off. */
function filterOf(own: Pattern[]): (path: string) => boolean {
  const builtIn = `${OF_GIT} ${own.length > 0 ? '' : BY_DEFAULT}`.trim().split(/\s+/);
  const patterns = [...builtIn.map((line) => patternOf(line)), ...own];
  return (path) => patterns.findLast(({ matches }) => matches(path))?.keeps ?? true;
}

export function defaultFilter(): (path: string) => boolean {
  return filterOf([]);
}

/** The files that go into the artifact. `ignore` is the source's own field, which follows the `.sourceignore` files. */
export async function keptFiles(tree: Tree, entries: TreeEntry[], ignore = ''): Promise<TreeEntry[]> {
  const files = entries.filter(({ type }) => type === 'file');
  const lists = files
    .filter(({ path }) => posix.basename(path) === '.sourceignore')
    .sort((a, b) => a.path.length - b.path.length)
    .map(async (entry) => patternsIn(decodeText(await readOne(tree, entry), entry.path), parentOf(entry.path)));
  const keeps = filterOf([...(await Promise.all(lists)).flat(), ...patternsIn(ignore)]);
  return files.filter(({ path }) => keeps(path));
}
