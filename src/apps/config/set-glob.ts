import type { StringMap } from '../../model/resource.js';

/** An app set's `glob`: folders, in which `{name}` captures and `*` matches part of one folder's name. */
export interface SetGlob {
  /** The leading folders that hold no wildcard. */
  root: string;
  depth: number;
  /** Undefined when the folder does not match. Hidden folders match only when the glob spells out the dot. */
  capture(folder: string): StringMap | undefined;
}

export function parseGlob(glob: string): SetGlob {
  const segments = glob.split('/').filter((segment) => segment !== '' && segment !== '.');
  const names: string[] = [];
  const patternOf = (segment: string): string =>
    segment.replace(/\{([^{}]+)\}|\W/g, (token, name?: string) => {
      if (name === undefined) return token === '*' ? '[^/]*' : `\\${token}`;
      if (names.includes(name)) return `(?:\\${names.indexOf(name) + 1})`;
      names.push(name);
      return '([^/]+)';
    });
  const parts = segments.map((segment) => (segment.startsWith('.') ? '' : '(?!\\.)') + patternOf(segment));
  const pattern = new RegExp(`^${parts.join('/')}$`);
  const firstWild = segments.findIndex((segment) => /[{*]/.test(segment));
  return {
    root: segments.slice(0, firstWild < 0 ? undefined : firstWild).join('/'),
    depth: segments.length,
    capture(folder) {
      const match = pattern.exec(folder);
      return match ? Object.fromEntries(names.map((name, i) => [name, match[i + 1] ?? ''])) : undefined;
    },
  };
}
