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
    [{ 'helm.sh/hook': 'pre-delete' }, { hook: { runs: [{ phase: 'pre-delete', only: 'uninstall' }] } }],
    [{ 'helm.sh/hook': 'pre-rollback,test' }, { hook: { runs: [] } }],
    [{ 'argocd.argoproj.io/hook': 'PostDelete' }, { hook: { runs: [] } }],
    [
      { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': '1.5' },
      { wave: 0, hook: { asHelm: true } },
    ],
    [{ 'helm.sh/hook': 'pre-install', 'helm.sh/hook-delete-policy': 'succeeded' }, { hook: { deleteOn: [] } }],
    [{ 'helm.sh/hook': 'pre-install', 'argocd.argoproj.io/hook': 'PostSync' }, { hook: { asHelm: false } }],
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

  it("follow the app's Helm policy", () => {
    const hook = (annotations, helm) => optionsOf({ name: 'x', annotations }, helm).hook;
    const chart = { 'helm.sh/hook': 'pre-install,post-delete' };
    const postDelete = { phase: 'post-delete', only: 'uninstall' };
    expect(hook(chart, { disableHooks: ['install'] }).runs).toEqual([postDelete]);
    expect(hook(chart, { hookRules: 'argocd' })).toMatchObject({ asHelm: false });
    expect(hook(chart, { hookRules: 'argocd' }).runs).toEqual([{ phase: 'pre-sync' }, postDelete]);
    expect(hook({ 'argocd.argoproj.io/hook': 'PostDelete' }, { hookRules: 'argocd' }).runs).toEqual([postDelete]);
    expect(hook({ ...chart, 'argocd.argoproj.io/hook': 'Sync' }, { hookRules: 'helm' })).toEqual(hook(chart));
  });

  it.each([
    [{ 'trueup.dev/hook': 'sync', 'trueup.dev/hook-delete-policy': 'hook-success' }, 'hook-succeeded'],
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
