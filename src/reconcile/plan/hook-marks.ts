import { OPTION } from '../../model/marks.js';
import type { HelmPolicy } from '../../model/policy.js';
import { TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import type { HookEvent } from '../inventory/record.js';

export type Phase = 'pre-sync' | 'sync' | 'post-sync' | 'pre-delete' | 'prune' | 'post-delete' | 'on-failure';

export const ARGO = 'argocd.argoproj.io/';
const HELM_HOOK = 'helm.sh/hook';
const HELM_WEIGHT = 'helm.sh/hook-weight';
const HELM_DELETE_POLICY = 'helm.sh/hook-delete-policy';

/** Without `only` it is part of installs and upgrades alike. */
interface HookRun {
  phase: Phase;
  only?: HookEvent;
}

export interface Hook {
  /** Empty for one that trueup never runs, such as a test. */
  runs: HookRun[];
  deleteOn: ('succeeded' | 'failed')[];
  /** It runs as Helm runs it: alone, with no wait for the app's health, and waited for only if it is a Job or a Pod. */
  asHelm: boolean;
}

const RUNS: ReadonlyMap<string, HookRun> = new Map([
  ['presync', { phase: 'pre-sync' }],
  ['sync', { phase: 'sync' }],
  ['postsync', { phase: 'post-sync' }],
  ['onfailure', { phase: 'on-failure' }],
  ['syncfail', { phase: 'on-failure' }],
  ['preinstall', { phase: 'pre-sync', only: 'install' }],
  ['preupgrade', { phase: 'pre-sync', only: 'upgrade' }],
  ['postinstall', { phase: 'post-sync', only: 'install' }],
  ['postupgrade', { phase: 'post-sync', only: 'upgrade' }],
  ['predelete', { phase: 'pre-delete', only: 'uninstall' }],
  ['postdelete', { phase: 'post-delete', only: 'uninstall' }],
]);
const NEVER_RUN = /^((pre|post)rollback|test(success|failure)?)$/;
const WHOLE_NUMBER = /^[-+]?\d+$/;

export function listOf(text: string | undefined): string[] {
  return (text ?? '')
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean);
}

export function invalidMark(mark: string, value: string, expected: string): TrueupError {
  return new TrueupError('invalid-mark', `${mark} is "${value}", but must be ${expected}`);
}

/** trueup's mark overrides Argo CD's, and as in Argo CD that one overrides Helm's. */
function markIn(annotations: StringMap, marks: (string | undefined)[], helm?: HelmPolicy): string | undefined {
  const counts = (mark: string): boolean =>
    helm?.hookRules === 'none' ? mark.startsWith('trueup.dev/') : helm?.hookRules !== 'helm' || !mark.startsWith(ARGO);
  return marks.find((mark) => mark && annotations[mark] !== undefined && counts(mark));
}

function runNamed(name: string, mark: string): HookRun[] {
  const plain = name.toLowerCase().replaceAll('-', '');
  const run = RUNS.get(plain);
  if (run || NEVER_RUN.test(plain)) return run ? [run] : [];
  const ours = ['pre-sync', 'post-sync', 'on-failure'];
  throw invalidMark(mark, name, `a hook such as ${ours.join(', ')}${didYouMean(name, ours)}`);
}

function runsUnder(runs: HookRun[], mark: string, helm: HelmPolicy | undefined): HookRun[] {
  // Argo CD cannot tell an install from an upgrade.
  if (helm?.hookRules === 'argocd') return runs.map((run) => (run.only === 'uninstall' ? run : { phase: run.phase }));
  if (mark !== HELM_HOOK) return runs.filter(({ only }) => only !== 'uninstall');
  return runs.filter(({ only }) => !only || !helm?.disableHooks?.includes(only));
}

function deleteOnOf(annotations: StringMap, helm: HelmPolicy | undefined): Hook['deleteOn'] {
  const marks = [OPTION.hookDeletePolicy, `${ARGO}hook-delete-policy`, HELM_DELETE_POLICY];
  const mark =
    markIn(
      annotations,
      marks.filter((name) => annotations[name]),
      helm,
    ) ?? '';
  const policies = listOf(annotations[mark]);
  // Helm passes over a policy that it does not know.
  if (mark === HELM_DELETE_POLICY) {
    const named = policies.map((policy) => policy.toLowerCase());
    return (['succeeded', 'failed'] as const).filter((end) => named.includes(`hook-${end}`));
  }
  return policies.flatMap((policy): Hook['deleteOn'] => {
    if (/^(hook-?)?succeeded$/i.test(policy)) return ['succeeded'];
    if (/^(hook-?)?failed$/i.test(policy)) return ['failed'];
    if (/^before-?(hook-?)?creation$/i.test(policy)) return [];
    throw invalidMark(mark, policy, 'hook-succeeded, hook-failed or before-hook-creation');
  });
}

export function hookOf(annotations: StringMap, helm?: HelmPolicy): Hook | undefined {
  const mark = markIn(annotations, [OPTION.hook, `${ARGO}hook`, HELM_HOOK], helm);
  const names = listOf(mark && annotations[mark]).filter((name) => !/^(skip|crd-install)$/i.test(name));
  if (!mark || names.length === 0) return undefined;
  const runs = names.flatMap((name) => runNamed(name, mark));
  return {
    runs: runsUnder(runs, mark, helm),
    deleteOn: deleteOnOf(annotations, helm),
    asHelm: mark === HELM_HOOK && helm?.hookRules !== 'argocd',
  };
}

export function waveOf(annotations: StringMap, helm?: HelmPolicy): number {
  const mark = markIn(annotations, [OPTION.wave, `${ARGO}sync-wave`, annotations[HELM_HOOK] && HELM_WEIGHT], helm);
  const value = (mark && annotations[mark]) ?? '0';
  // Helm reads any weight that is no whole number as 0.
  if (mark === HELM_WEIGHT) return WHOLE_NUMBER.test(value) ? Number(value) : 0;
  if (!WHOLE_NUMBER.test(value.trim())) throw invalidMark(mark ?? '', value, 'a whole number');
  return Number(value);
}

export function phasesIn(hook: Hook | undefined, event: HookEvent): Phase[] {
  const runs = hook?.runs.filter(({ only }) => (only ? only === event : event !== 'uninstall'));
  return [...new Set(runs?.map(({ phase }) => phase))];
}

/** Whether both would run in the same phase of one sync. */
export function runTogether(a: Hook, b: Hook): boolean {
  return (['install', 'upgrade', 'uninstall'] as const).some((event) =>
    phasesIn(a, event).some((phase) => phasesIn(b, event).includes(phase)),
  );
}
