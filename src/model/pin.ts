/**
 * One input of a rendering, fixed at a version. Pins are stored on the cluster and shown in reports, so neither field
 * holds a credential or anything from which a secret could be guessed.
 */
export interface Pin {
  kind: 'git' | 'chart' | 'oci' | 'file' | 'secret' | 'renderer' | 'lookup' | 'release';
  /** What was asked for: a repository's or a chart's address, a secret's path, a program. */
  name: string;
  /** The name that may move, such as a branch. */
  ref?: string;
  /** What it came to: a commit, an artifact's tag, a file's SHA-256, or the version of a chart, a secret or a program. */
  version: string;
  /** Of a chart or an artifact, since a version can be published again. */
  digest?: string;
}

/** The version of a looked-up object that a preview has only planned. */
export const PENDING = 'pending';

export function gitPin(url: string, commit: string): Pin {
  return { kind: 'git', name: url, version: commit };
}

/** The pin of an app's own source. An artifact's revision is its digest in hex. */
export function sourcePin(url: string, revision: string): Pin {
  if (!url.startsWith('oci://')) return gitPin(url, revision);
  return { kind: 'oci', name: url, version: revision, digest: `sha256:${revision}` };
}

/** One pin for each input, in a stable order. A later list wins. */
export function mergePins(...lists: (Pin[] | undefined)[]): Pin[] {
  const pins = new Map(lists.flatMap((list) => list ?? []).map((pin) => [`${pin.kind} ${pin.name} ${pin.ref}`, pin]));
  return [...pins].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, pin]) => pin);
}

/** Pins that were stored before digests were have none. */
function isSameContent(a: Pin, b: Pin): boolean {
  return a.version === b.version && (!a.digest || !b.digest || a.digest === b.digest);
}

/** The pins of `now` that `before` has at another version or digest. `from` is the earlier version. */
export function movedPins(before: Pin[], now: Pin[]): (Pin & { from: string; fromDigest?: string })[] {
  return now.flatMap((pin) => {
    const named = before.filter(({ kind, name }) => kind === pin.kind && name === pin.name);
    const was = named.find(({ ref }) => ref === pin.ref) ?? named[0];
    if (!was || (was.ref === pin.ref ? [was] : named).some((each) => isSameContent(each, pin))) return [];
    return { ...pin, from: was.version, ...(was.digest && { fromDigest: was.digest }) };
  });
}

/** Whether an app with these pins holds a chart, and so may depend on what its cluster serves. */
export function usesHelm(pins: Pin[] = []): boolean {
  return pins.some(({ kind, name }) => kind === 'renderer' && name === 'helm');
}

/** Whether it is of something that was fetched beside the app's own source. */
export function isFetched({ kind, ref }: Pin): boolean {
  return kind === 'chart' || kind === 'file' || (['git', 'oci'].includes(kind) && ref !== undefined);
}

/** Tells two syncs apart by their commit and by what they fetched, which can move with no commit. */
export function fetchedKey({
  revision,
  revisions,
}: {
  revision: string;
  revisions?: { wanted?: { pins: Pin[] } };
}): string {
  const fetched = (revisions?.wanted?.pins ?? []).filter(isFetched);
  return [revision, ...fetched.map(({ version, digest }) => digest ?? version)].join(' ');
}

/** The version for people, with the start of the digest where the version alone does not tell. */
export function versionLabel(
  { kind, version, digest }: Pick<Pin, 'kind' | 'version' | 'digest'>,
  withDigest = kind === 'oci',
): string {
  const short = (text: string): string =>
    text.replace(/^(?:sha256:)?([0-9a-f]{7})[0-9a-f]{33}(?:[0-9a-f]{24})?\b/, '$1');
  return digest && withDigest && !digest.endsWith(version) ? `${short(version)}@${short(digest)}` : short(version);
}

/** `NAME VERSION` for each thing that was fetched. */
export function fetchedLabels(pins: Pin[] = []): string[] {
  return pins.filter(isFetched).map((pin) => `${pin.name} ${versionLabel(pin)}`);
}
