import { OPTION } from '../../model/marks.js';
import { TrueupError } from '../../model/problem.js';
import type { Metadata } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { keepMarksOn } from './keep-marks.js';

export type Phase = 'pre-sync' | 'sync' | 'post-sync' | 'prune' | 'on-failure';

const FLUX = 'kustomize.toolkit.fluxcd.io/';
const ARGO = 'argocd.argoproj.io/';

interface Hook {
  /** Empty for one that trueup never runs, such as a test or a delete hook. */
  runs: { phase: Phase; only?: 'install' | 'upgrade' }[];
  deleteOn: ('succeeded' | 'failed')[];
}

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
  ignore: string[];
  hook?: Hook;
}

const HOOKS: ReadonlyMap<string, Hook['runs'][number]> = new Map([
  ['presync', { phase: 'pre-sync' }],
  ['sync', { phase: 'sync' }],
  ['postsync', { phase: 'post-sync' }],
  ['onfailure', { phase: 'on-failure' }],
  ['syncfail', { phase: 'on-failure' }],
  ['preinstall', { phase: 'pre-sync', only: 'install' }],
  ['preupgrade', { phase: 'pre-sync', only: 'upgrade' }],
  ['postinstall', { phase: 'post-sync', only: 'install' }],
  ['postupgrade', { phase: 'post-sync', only: 'upgrade' }],
]);
const NEVER_RUN = /^((pre|post)(delete|rollback)|test(success|failure)?)$/;

function listOf(text: string | undefined): string[] {
  return text
    ? text
        .split(',')
        .map((part) => part.trim())
        .filter(Boolean)
    : [];
}

function invalid(mark: string, value: string, expected: string): TrueupError {
  return new TrueupError('invalid-mark', `${mark} is "${value}", but must be ${expected}`);
}

function flag({ annotations }: Metadata, mark: string): boolean | undefined {
  const value = annotations?.[mark];
  if (value === undefined || /^(true|false)$/i.test(value))
    return value === undefined ? undefined : /true/i.test(value);
  throw invalid(mark, value, '"true" or "false"');
}

function hookOf({ annotations = {} }: Metadata): Hook | undefined {
  // As in Argo CD, its own hook mark overrides Helm's.
  const mark = [OPTION.hook, `${ARGO}hook`, 'helm.sh/hook'].find((name) => annotations[name] !== undefined);
  const names = listOf(mark && annotations[mark]).filter((name) => !/^(skip|crd-install)$/i.test(name));
  if (!mark || names.length === 0) return undefined;
  const runs = names.flatMap((name) => {
    const plain = name.toLowerCase().replaceAll('-', '');
    if (HOOKS.has(plain) || NEVER_RUN.test(plain)) return HOOKS.get(plain) ?? [];
    const ours = ['pre-sync', 'post-sync', 'on-failure'];
    throw invalid(mark, name, `a hook such as ${ours.join(', ')}${didYouMean(name, ours)}`);
  });
  const policyMark =
    [OPTION.hookDeletePolicy, `${ARGO}hook-delete-policy`, 'helm.sh/hook-delete-policy'].find(
      (name) => annotations[name],
    ) ?? '';
  const deleteOn = listOf(annotations[policyMark]).flatMap((policy): Hook['deleteOn'] => {
    if (/^(hook-?)?succeeded$/i.test(policy)) return ['succeeded'];
    if (/^(hook-?)?failed$/i.test(policy)) return ['failed'];
    if (/^before-?(hook-?)?creation$/i.test(policy)) return [];
    throw invalid(policyMark, policy, 'hook-succeeded, hook-failed or before-hook-creation');
  });
  return { runs, deleteOn };
}

function waveOf({ annotations = {} }: Metadata): number {
  const weight = annotations['helm.sh/hook'] ? ['helm.sh/hook-weight'] : [];
  const mark = [OPTION.wave, `${ARGO}sync-wave`, ...weight].find((name) => annotations[name] !== undefined);
  const value = (mark && annotations[mark]) ?? '0';
  if (!/^\s*[-+]?\d+\s*$/.test(value)) throw invalid(mark ?? '', value, 'a whole number');
  return Number(value);
}

const UNMARKED = readOptions({ name: '' });

export function optionsOf(metadata: Metadata): Options {
  const isMarked = metadata.annotations || Object.keys(metadata.labels ?? {}).some((key) => key.startsWith(FLUX));
  return isMarked ? readOptions(metadata) : UNMARKED;
}

function readOptions(metadata: Metadata): Options {
  const { annotations = {}, labels = {} } = metadata;
  const flux = (name: string): string | undefined => (annotations[FLUX + name] ?? labels[FLUX + name])?.toLowerCase();
  const argo = listOf(annotations[`${ARGO}sync-options`]);
  const ignore = listOf(annotations[OPTION.ignore]).filter((entry) => entry !== 'false');
  const stray = ignore.find((entry) => entry !== 'true' && !entry.startsWith('/'));
  if (stray) throw invalid(OPTION.ignore, stray, '"true" or JSON pointers parted by commas');
  const keep = keepMarksOn(metadata).length > 0;
  return {
    wave: waveOf(metadata),
    prune: flag(metadata, OPTION.prune) ?? (keep ? false : undefined),
    recreate: flag(metadata, OPTION.recreate) ?? (flux('force') === 'enabled' || argo.includes('Force=true')),
    handsOff:
      ignore.includes('true') ||
      flux('reconcile') === 'disabled' ||
      flux('ssa') === 'ignore' ||
      listOf(annotations[`${ARGO}hook`]).includes('Skip'),
    createOnly: flux('ssa') === 'ifnotpresent',
    merge: flux('ssa') === 'merge',
    ignore: ignore.filter((entry) => entry !== 'true'),
    hook: hookOf(metadata),
  };
}
