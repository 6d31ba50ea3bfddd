import { structuredPatch } from 'diff';
import { serialize } from '../manifest/json.js';
import { decodeText } from '../manifest/text.js';
import type { ChangedFile, FileChange } from '../sources/git/types.js';
import type { Tree } from '../sources/tree.js';
import { readSource } from './source-file.js';

export interface FileDiff extends ChangedFile {
  /** Unified hunks. Empty where they could show a secret. */
  diff: string;
}

async function hunksOf(tree: Tree, path: string, bytes: Buffer): Promise<string> {
  const old = await readSource(tree, path);
  if (!old) return '';
  const secrets = old.documents.filter(({ value }) => serialize(value).includes('"kind":"Secret"'));
  // Beside a Secret no neighbouring line is shown, and none at all where one line may hold several objects.
  const context = secrets.length > 0 ? 0 : 3;
  const { hunks } = structuredPatch('', '', old.text, decodeText(bytes, path), '', '', { context });
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines.filter((line) => !line.startsWith('\\')).map((line) => line.replace(/\r$/, '')),
  ]);
  return secrets.length > 0 && lines.some((line) => /\bkind\b/.test(line)) ? '' : lines.join('\n');
}

/** A file that is put back whole may be a Secret or a values file, so it is only named: the plan shows its effect, masked. */
export function fileDiffs(tree: Tree, changed: ChangedFile[], changes: FileChange[]): Promise<FileDiff[]> {
  return Promise.all(
    changed.map(async (file) => {
      const change = changes.find(({ path }) => path === file.path);
      return { ...file, diff: change && 'bytes' in change ? await hunksOf(tree, file.path, change.bytes) : '' };
    }),
  );
}
