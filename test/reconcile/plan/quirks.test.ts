import { describe, expect, it } from 'vitest';
import { aggregatedRules } from '../../../src/reconcile/plan/quirks/aggregated-rules.js';
import { injectedCa } from '../../../src/reconcile/plan/quirks/ca-bundle.js';
import { exportedStatus } from '../../../src/reconcile/plan/quirks/exported-status.js';
import { sharedPullSecrets } from '../../../src/reconcile/plan/quirks/pull-secrets.js';
import { autoscaledReplicas } from '../../../src/reconcile/plan/quirks/replicas.js';
import { secretData } from '../../../src/reconcile/plan/quirks/secret-data.js';
import { serviceAccountAlias } from '../../../src/reconcile/plan/quirks/service-account-alias.js';
import { strategyChange } from '../../../src/reconcile/plan/quirks/strategy.js';

const object = (kind, rest, annotations) => ({ kind, metadata: { name: 'x', annotations }, ...rest });

/** The body as the rule leaves it, when `holder` has every live field. */
async function adjusted(quirk, body, live, { holder = 'us', autoscaled = false, holds = 0 } = {}) {
  const result = await quirk.adjust(body, {
    live,
    isOurs: () => holder !== 'controller',
    controllerOf: () => (holder === 'controller' ? holder : undefined),
    isHandEdited: () => holder === 'kubectl',
    isAutoscaled: async () => autoscaled,
    autoscaledCount: async () => holds,
  });
  return result?.body ?? body;
}

describe(secretData.name, () => {
  it('with stringData winning, as on the server', () => {
    expect(secretData.normalise({ data: { a: 'AA==', b: 'AA==' }, stringData: { b: 'é', c: null } })).toEqual({
      data: { a: 'AA==', b: 'w6k=', c: '' },
    });
  });

  it('and a value of the wrong type is named by its key alone', () => {
    expect(() => secretData.normalise({ stringData: { pin: 4815 } })).toThrow(/^stringData.pin must be a string[^4]*$/);
  });
});

describe(exportedStatus.name, () => {
  it('from built-in kinds only', () => {
    expect(
      ['Service', 'Deployment.apps', 'Widget.example.com', 'Gateway.gateway.networking.k8s.io'].map((kind) =>
        exportedStatus.kinds.test(kind),
      ),
    ).toEqual([true, true, false, false]);
  });
});

describe(autoscaledReplicas.name, () => {
  const web = (replicas) => object('Deployment', { spec: { replicas } });
  it.each([
    ['a count that leaves git stays for the autoscaler', undefined, { autoscaled: true }, 5],
    ['without one it goes', undefined, {}, undefined],
    ['a count in git gives way to the autoscaler', 2, { autoscaled: true, holder: 'controller' }, undefined],
    ['but not to a controller that is none', 2, { holder: 'controller' }, 2],
    [
      'a count set by hand goes back to what the autoscaler holds',
      2,
      { autoscaled: true, holder: 'kubectl', holds: 4 },
      4,
    ],
    ['it stays while that is not known', 2, { autoscaled: true, holder: 'kubectl' }, 5],
    ["and goes back to git's without an autoscaler", 2, { holder: 'kubectl' }, 2],
    ['git may raise it', 7, { autoscaled: true, holder: 'kubectl' }, 7],
    ['to no less than the autoscaler holds', 7, { autoscaled: true, holder: 'kubectl', holds: 8 }, 8],
    ['and zero always applies', 0, { autoscaled: true, holder: 'controller' }, 0],
  ])('%s', async (_, wanted, surroundings, sent) => {
    expect((await adjusted(autoscaledReplicas, web(wanted), web(5), surroundings)).spec.replicas).toBe(sent);
  });
});

describe(serviceAccountAlias.name, () => {
  const cron = (spec) => object('CronJob', { spec: { jobTemplate: { spec: { template: { spec } } } } });
  const both = (name) => cron({ serviceAccountName: name, serviceAccount: name });
  it.each([
    ['when the name leaves git', {}, both('')],
    ['when git changes only the alias', { serviceAccount: 'new' }, both('new')],
    ['and a new name needs no help', { serviceAccountName: 'new' }, cron({ serviceAccountName: 'new' })],
  ])('%s', async (_, pod, sent) => {
    expect(await adjusted(serviceAccountAlias, cron(pod), both('old'))).toEqual(sent);
  });
});

describe(aggregatedRules.name, () => {
  const role = (rules) => object('ClusterRole', { aggregationRule: {}, rules });
  it('so they are left out, or repeated while we still hold them', async () => {
    expect(await adjusted(aggregatedRules, role([]), role(['r']), { holder: 'controller' })).toEqual(role(undefined));
    expect(await adjusted(aggregatedRules, role([]), role(['r']))).toEqual(role(['r']));
  });
});

describe(injectedCa.name, () => {
  const real = Buffer.from('-----BEGIN CERTIFICATE-----').toString('base64');
  const api = (caBundle, annotations) => object('APIService', { spec: { caBundle } }, annotations);
  it.each([
    ['a placeholder is not sent', api('Cg=='), undefined],
    ['a real one is', api(real), real],
    [
      'unless the object asks for injection and has had it',
      api(real, { 'cert-manager.io/inject-ca-from': 'a/b' }),
      undefined,
    ],
  ])('%s', async (_, body, sent) => {
    expect((await adjusted(injectedCa, body, api(real), { holder: 'controller' })).spec.caBundle).toBe(sent);
  });
});

describe(sharedPullSecrets.name, () => {
  const account = (names, declared) =>
    object(
      'ServiceAccount',
      { imagePullSecrets: names.map((name) => ({ name })) },
      declared && { 'trueup.dev/pull-secrets': declared },
    );
  it('while one that git drops goes', async () => {
    expect(
      await adjusted(sharedPullSecrets, account(['new']), account(['old', 'platform'], 'old'), {
        holder: 'controller',
      }),
    ).toEqual(account(['new', 'platform'], 'new'));
  });

  it('and one added by hand goes', async () => {
    const live = account(['git', 'x-dockercfg-1', 'by-hand'], 'git');
    expect(await adjusted(sharedPullSecrets, account(['git']), live, { holder: 'kubectl' })).toEqual(
      account(['git', 'x-dockercfg-1'], 'git'),
    );
  });
});

describe(strategyChange.name, () => {
  const set = (updateStrategy) => object('StatefulSet', { spec: { updateStrategy } });
  it('only when the live object has rollingUpdate', () => {
    const onDelete = set({ type: 'OnDelete' });
    expect(strategyChange.helper(onDelete, set({ type: 'RollingUpdate', rollingUpdate: {} })).patch).toEqual({
      spec: { updateStrategy: { type: 'OnDelete', rollingUpdate: null } },
    });
    expect(strategyChange.helper(onDelete, onDelete)).toBeUndefined();
  });
});
