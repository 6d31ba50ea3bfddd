/**
 * One input of a rendering, fixed at a version. Pins are stored on the cluster and shown in reports, so neither field
 * holds a credential or anything from which a secret could be guessed.
 */
export interface Pin {
  kind: 'git' | 'chart' | 'secret' | 'renderer' | 'lookup' | 'release';
  /** What was asked for: a repository's or a chart's address, a secret's path, a program. */
  name: string;
  /** The name that may move, such as a branch. */
  ref?: string;
  /** What it came to: a commit, or the version of a chart, a secret or a program. */
  version: string;
}

export function gitPin(url: string, commit: string): Pin {
  return { kind: 'git', name: url, version: commit };
}

/** One pin for each input, in a stable order. A later list wins. */
export function mergePins(...lists: (Pin[] | undefined)[]): Pin[] {
  const pins = new Map(lists.flatMap((list) => list ?? []).map((pin) => [`${pin.kind} ${pin.name} ${pin.ref}`, pin]));
  return [...pins].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, pin]) => pin);
}

/** The pins of `now` that `before` has at another version. */
export function movedPins(before: Pin[], now: Pin[]): (Pin & { from: string })[] {
  return now.flatMap((pin) => {
    const versions = before
      .filter(({ kind, name }) => kind === pin.kind && name === pin.name)
      .map(({ version }) => version);
    return versions[0] === undefined || versions.includes(pin.version) ? [] : { ...pin, from: versions[0] };
  });
}
