import type { RenderRequest } from './types.js';

interface Selection {
  isExcluded(name: string): boolean;
  isIncluded(name: string): boolean;
}

/** As in .gitignore, a pattern with no slash matches at any depth, and one that matches a folder takes all in it. */
function globsFor(pattern: string): string[] {
  const bare = pattern.replace(/\/$/, '');
  const glob = bare.includes('/') ? bare.replace(/^\.?\//, '') : `**/${bare}`;
  return [glob, `${glob}/**`];
}

const EVERYTHING: Selection = { isExcluded: () => false, isIncluded: () => true };

export async function selectionOf({ include, exclude }: RenderRequest): Promise<Selection> {
  if (include.length + exclude.length === 0) return EVERYTHING;
  const matcher = async (patterns: string[], otherwise: boolean): Promise<(name: string) => boolean> => {
    if (patterns.length === 0) return () => otherwise;
    const { default: picomatch } = await import('picomatch');
    const matches = picomatch(patterns.flatMap(globsFor), { dot: true, nonegate: true });
    return (name) => matches(name);
  };
  return { isExcluded: await matcher(exclude, false), isIncluded: await matcher(include, true) };
}
