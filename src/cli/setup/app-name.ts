import { posix } from 'node:path';

/** The text as a valid name for an app. */
export function asAppName(text: string): string {
  const name = text.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return name.slice(-63).replace(/^-|-$/g, '') || 'app';
}

/** An app is named after its folder or, at the root, after its repository. */
export function appNameOf(repository: string, path: string): string {
  const folder = posix.basename(posix.normalize(path));
  return asAppName(
    folder === '.'
      ? (repository
          .replace(/(\.git)?\/*$/, '')
          .split(/[/:]/)
          .pop() ?? '')
      : folder,
  );
}
