/**
 * One input of a rendering, fixed at a version. Pins are stored on the cluster and shown in reports, so neither field
 * holds a credential or anything from which a secret could be guessed.
 */
export interface Pin {
  kind: 'git' | 'secret' | 'renderer';
  /** What was asked for: a repository's address, a secret's path, a program. */
  name: string;
  /** The name that may move, such as a branch. */
  ref?: string;
  /** What it came to: a commit, a secret's version, a program's version. */
  version: string;
}
