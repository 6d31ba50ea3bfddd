import { TrueupError } from '../model/problem.js';

export const LFS_HEADER = 'version https://git-lfs';
export const IN_LFS = 'the file is a Git LFS pointer, and trueup reads only what git itself holds';

// The format's own limit.
const LONGEST_POINTER = 1024;

/** Git LFS leaves a short pointer in the repository, and keeps the file's content elsewhere. */
export function refuseLfsPointer(bytes: Buffer, file: string, remedy = 'take it out of LFS'): void {
  const text = bytes.length < LONGEST_POINTER ? bytes.toString() : '';
  if (text.trimStart().startsWith(LFS_HEADER) && /^oid sha256:/m.test(text)) {
    throw new TrueupError('lfs-pointer', `${IN_LFS}: ${remedy}`, file);
  }
}
