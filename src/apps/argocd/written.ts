// What files tell of Argo CD's definitions before anything is rendered.
import { posix } from 'node:path';
import { at, type Json, listAt, stringAt } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';

/** For a file's text, which may be a template. */
export function mayDefine(text: string): boolean {
  return (
    text.includes('argoproj.io/') && /^[ \t-]*"?kind"?:\s*["']?(Application|ApplicationSet|AppProject)\b/m.test(text)
  );
}

/** The folder up to its first wildcard or parameter. */
export function fixedPart(path: string): string {
  return posix.normalize(path.replace(/[^/]*[*?{[$].*/s, '') || '.').replace(/\/$/, '');
}

/** Each mapping that has a `repoURL`: a source, or a git generator. */
export function sourcesIn(document: Json): Json[] {
  const sources: Json[] = [];
  eachLeaf(
    document,
    (_, path) => path.at(-1) === 'repoURL' && sources.push(at(document, ...path.slice(0, -1)) ?? null),
  );
  return sources;
}

/** None for another kind of object. */
export function sourcesOfApplication(document: Json): Json[] {
  if (stringAt(document, 'kind') !== 'Application') return [];
  const sources = listAt(document, 'spec', 'sources');
  return sources.length > 0 ? sources : [at(document, 'spec', 'source') ?? null];
}

/** The folders in or under which a source or a git generator reads. */
export function pathsOf(source: Json): string[] {
  const listed = ['directories', 'files'].flatMap((key) => listAt(source, key));
  return [source, ...listed].flatMap((each) => stringAt(each, 'path') ?? []).map(fixedPart);
}
