import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CLI, tempDir } from '../../support/index.js';

/** A PATH on which the built CLI is `trueup`. */
export function pathWithTrueup() {
  const folder = tempDir();
  symlinkSync(CLI, join(folder, 'trueup'));
  return `${folder}${delimiter}${process.env.PATH}`;
}
