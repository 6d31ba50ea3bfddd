import { describe, expect, it } from 'vitest';
import { quantity } from '../../../src/reconcile/plan/checks/quantity.js';
import { optionsOf } from '../../../src/reconcile/plan/options.js';

const read = (annotations) => optionsOf({ name: 'x', annotations });

describe('marks in git', () => {
  it.each([
    [{ 'argocd.argoproj.io/sync-wave': '-2' }, { wave: -2 }],
    [{ 'trueup.dev/wave': '3', 'argocd.argoproj.io/sync-wave': '1' }, { wave: 3 }],
    [{ 'argocd.argoproj.io/sync-options': 'Replace=true,Force=true' }, { recreate: true }],
    [{ 'kustomize.toolkit.fluxcd.io/force': 'Enabled' }, { recreate: true }],
    [{ 'trueup.dev/prune': 'true', 'helm.sh/resource-policy': 'keep' }, { prune: true }],
    [{ 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' }, { createOnly: true, handsOff: false }],
    [{ 'kustomize.toolkit.fluxcd.io/reconcile': 'disabled' }, { handsOff: true }],
    [{ 'argocd.argoproj.io/hook': 'Skip' }, { handsOff: true, hook: undefined }],
    [{ 'helm.sh/hook': 'pre-delete' }, { hook: { runs: [] } }],
    [
      {
        'helm.sh/hook': 'post-install, pre-upgrade',
        'helm.sh/hook-weight': '5',
        'helm.sh/hook-delete-policy': 'before-hook-creation,hook-failed',
      },
      {
        wave: 5,
        hook: {
          runs: [
            { phase: 'post-sync', only: 'install' },
            { phase: 'pre-sync', only: 'upgrade' },
          ],
          deleteOn: ['failed'],
        },
      },
    ],
  ])('%j means %j', (annotations, options) => {
    expect(read(annotations)).toMatchObject(options);
  });

  it.each([
    [{ 'trueup.dev/prune': 'no' }, '"true" or "false"'],
    [{ 'trueup.dev/wave': 'first' }, 'a whole number'],
    [{ 'trueup.dev/hook': 'pre-snyc' }, 'did you mean "pre-sync"'],
    [{ 'trueup.dev/ignore': 'spec.replicas' }, 'JSON pointers'],
  ])('%j is refused, not guessed at', (annotations, message) => {
    expect(() => read(annotations)).toThrow(message);
  });
});

describe('a quantity', () => {
  it('is read in every spelling', () => {
    expect(['1.5Gi', '250m', '2k', '1e3', 7, '1E'].map(quantity)).toEqual([1.5 * 2 ** 30, 0.25, 2000, 1000, 7, 1e18]);
  });
});
