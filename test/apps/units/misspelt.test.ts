import { expect, test } from 'vitest';
import { argocd } from '../../../src/apps/argocd/index.js';
import { openFlux } from '../../../src/apps/flux/index.js';
import { misspeltDefinitions } from '../../../src/apps/units/misspelt.js';
import { fluxTree, helmRelease, kustomization, ownChart } from '../flux/support.js';

const flux = openFlux();

test.each([
  [flux, 'helm.toolkit.fluxcd.io/v2', 'Helmrelease', 'web', 'did you mean "HelmRelease"'],
  [flux, 'kustomize.toolkit.fluxcd.io/v1', 'Kustomisation', 'web', 'did you mean "Kustomization"'],
  [flux, 'helm.toolkit.flux.io/v2', 'HelmRelease', 'web', 'is helm.toolkit.fluxcd.io, not'],
  [flux, 'helm.toolkit.fluxcd.io/v2', 'HelmRepository', 'web', 'is source.toolkit.fluxcd.io, not'],
  [flux, 'helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'Café', 'metadata.name must be'],
  [flux, 'notification.toolkit.fluxcd.io/v1beta3', 'Alert', 'web', undefined],
  [flux, 'helm.cattle.io/v1', 'HelmChart', 'web', undefined],
  [argocd, 'argoproj.io/v1alpha1', 'application', 'web', 'did you mean "Application"'],
  [argocd, 'argoproject.io/v1alpha1', 'ApplicationSet', 'web', 'is argoproj.io, not'],
  [argocd, 'argoproj.io/v1alpha1', 'Rollout', 'web', undefined],
  [argocd, 'app.k8s.io/v1beta1', 'Application', 'web', undefined],
])('only a near miss of a definition is refused (%#)', async (tool, apiVersion, kind, name, says) => {
  const errors = await misspeltDefinitions(
    [{ resource: { apiVersion, kind, metadata: { name } }, source: 'a.yaml' }],
    tool,
  );
  expect(errors.map(({ message }) => message)).toEqual(says ? [expect.stringContaining(says)] : []);
});

test('a misspelt kind fails the unit that renders it, so that the release does not count as removed', async () => {
  const apps = await fluxTree({
    'root/a.yaml': kustomization('shop'),
    'shop/web.yaml': { ...helmRelease('web', ownChart()), kind: 'Helmrelease' },
  }).apps();
  expect(apps.shop.errors).toMatchObject([{ code: 'bad-definition', source: 'shop/web.yaml:2' }]);
});
