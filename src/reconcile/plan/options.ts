import { OPTION } from '../../model/marks.js';
import type { HelmPolicy } from '../../model/policy.js';
import type { Metadata } from '../../model/resource.js';
import { ARGO, type Hook, hookOf, invalidMark, listOf, waveOf } from './hook-marks.js';
import { keepMarksOn } from './keep-marks.js';

const FLUX = 'kustomize.toolkit.fluxcd.io/';

/** What an object's marks ask for, in our spelling, Argo CD's, Flux's or Helm's. */
export interface Options {
  wave: number;
  prune?: boolean;
  recreate: boolean;
  /** Neither applied nor pruned. */
  handsOff: boolean;
  createOnly: boolean;
  /** Hand edits to fields that git does not set stay. */
  merge: boolean;
  /** Git holds only some fields of an object that somebody else makes. Undefined: the planner finds out. */
  patch?: boolean;
  /** It has the marks that Argo CD needs for a partial manifest. Whole ones may have them too. */
  mayBePartial: boolean;
  /** Its kind may not exist until the sync is under way. */
  expectsKind: boolean;
  ignore: string[];
  hook?: Hook;
}

function flag({ annotations }: Metadata, mark: string): boolean | undefined {
  const value = annotations?.[mark];
  if (value === undefined || /^(true|false)$/i.test(value))
    return value === undefined ? undefined : /true/i.test(value);
  throw invalidMark(mark, value, '"true" or "false"');
}

const UNMARKED = readOptions({ name: '' });

export function optionsOf(metadata: Metadata, helm?: HelmPolicy): Options {
  const isMarked = metadata.annotations || Object.keys(metadata.labels ?? {}).some((key) => key.startsWith(FLUX));
  return isMarked ? readOptions(metadata, helm) : UNMARKED;
}

function readOptions(metadata: Metadata, helm?: HelmPolicy): Options {
  const { annotations = {}, labels = {} } = metadata;
  const flux = (name: string): string | undefined => (annotations[FLUX + name] ?? labels[FLUX + name])?.toLowerCase();
  const argo = listOf(annotations[`${ARGO}sync-options`]);
  const ignore = listOf(annotations[OPTION.ignore]).filter((entry) => entry !== 'false');
  const stray = ignore.find((entry) => entry !== 'true' && !entry.startsWith('/'));
  if (stray) throw invalidMark(OPTION.ignore, stray, '"true" or JSON pointers parted by commas');
  const keep = keepMarksOn(metadata).length > 0;
  return {
    wave: waveOf(annotations, helm),
    prune: flag(metadata, OPTION.prune) ?? (keep ? false : undefined),
    recreate: flag(metadata, OPTION.recreate) ?? (flux('force') === 'enabled' || argo.includes('Force=true')),
    handsOff:
      ignore.includes('true') ||
      flux('reconcile') === 'disabled' ||
      flux('ssa') === 'ignore' ||
      listOf(annotations[`${ARGO}hook`]).includes('Skip'),
    createOnly: flux('ssa') === 'ifnotpresent',
    merge: flux('ssa') === 'merge',
    patch: flag(metadata, OPTION.patch),
    mayBePartial: argo.includes('ServerSideApply=true') && argo.includes('Validate=false'),
    expectsKind: argo.includes('SkipDryRunOnMissingResource=true'),
    ignore: ignore.filter((entry) => entry !== 'true'),
    hook: hookOf(annotations, helm),
  };
}
