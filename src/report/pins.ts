import type { AppOutcome } from '../model/outcome.js';
import { movedPins, versionLabel } from '../model/pin.js';
import { safeLine } from './safe.js';
import { shortCommit } from './words.js';

const MOST_LISTED = 5;

/**
 * One line on the inputs that the heading's commit does not name, for an app that has changes. Those that differ from
 * the delivered ones come first, since they explain a change that no commit made.
 */
export function inputLines({ revision, pins = [], revisions, changes }: AppOutcome): string[] {
  const others = pins.filter(({ version }) => version !== revision);
  if (changes.length === 0 || others.length === 0) return [];
  const moved = movedPins(revisions?.delivered?.pins ?? [], others);
  const still = others.filter((pin) => !moved.some(({ kind, name }) => kind === pin.kind && name === pin.name));
  const all = [
    ...moved.map((pin) => {
      const withDigest = pin.kind === 'oci' || pin.version === pin.from;
      const was = versionLabel({ ...pin, version: pin.from, digest: pin.fromDigest }, withDigest);
      return `${pin.name} ${versionLabel(pin, withDigest)} (was ${was})`;
    }),
    ...still.map((pin) => `${pin.name} ${versionLabel(pin)}`),
  ];
  const more = all.length > MOST_LISTED ? ` and ${all.length - MOST_LISTED} more` : '';
  return [safeLine(`inputs: ${all.slice(0, MOST_LISTED).join(', ')}${more}`)];
}

/** The delivered and the last healthy commit, each only where it is not the app's `revision`. */
export function otherRevisions({ revision, revisions: { delivered, healthy } = {} }: AppOutcome): string[] {
  return Object.entries({ delivered, 'last healthy': healthy }).flatMap(([role, other]) =>
    other && other.revision !== revision ? `${role} ${shortCommit(other.revision)}` : [],
  );
}
