import { expect, test } from 'vitest';
import { readCheckout } from '../../../src/cli/setup/init/checkout.js';
import { findTrees } from '../../../src/cli/setup/init/trees/index.js';
import { configMap } from '../../support/index.js';
import { URL } from './definitions.js';
import { argoTree } from './tree.js';

test('init finds a tree whose definitions are values of the chart argocd-apps', async () => {
  const repository = 'https://charts.example.invalid';
  const generators = [{ git: { repoURL: URL, directories: [{ path: 'system/*' }] } }];
  const { work } = argoTree({
    'system/argo/Chart.yaml': { apiVersion: 'v2', name: 'argo', dependencies: [{ name: 'argocd-apps', repository }] },
    'system/argo/values.yaml': { 'argocd-apps': { applicationsets: { root: { generators } } } },
    'system/web/a.yaml': configMap('web'),
  });
  expect(await findTrees(await readCheckout(work))).toMatchObject({
    trees: [{ tool: 'argocd', path: 'system/argo' }],
    aliases: [URL],
    remotes: [repository],
  });
});
