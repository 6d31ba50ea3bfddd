import { expect, test } from 'vitest';
import { daemonSite, runDaemon } from '../../daemon/harness.js';
import { deployment } from '../../support/index.js';
import { URL } from './definitions.js';

const root = (namespace: string) => `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  destination: {name: in-cluster, namespace: ${namespace}}
  syncPolicy: {automated: {}}
  source:
    repoURL: ${URL}
    path: chart
    helm:
      valuesObject:
        image: web:1 # the one in use
`;

test('set-image edits the Application, a rollback goes back to its earlier values, and the daemon follows git', async () => {
  const config = { sources: { main: { aliases: [URL] } }, argocd: { lab: { path: 'root' } } };
  const site = await daemonSite({ app: false, config });
  const image = async () => (await site.get('Deployment', 'web')).spec.template.spec.containers[0].image;
  const first = site.commit({
    'root/shop.yaml': root(site.namespace),
    'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
    'chart/values.yaml': 'image: web:0\n',
    'chart/templates/web.yaml': deployment('web', { image: '{{ .Values.image }}', minReadySeconds: 1 }),
  });
  const daemon = await runDaemon(site);
  await daemon.until({ state: 'synced' });
  await site.cluster.patch('Deployment', 'web', site.namespace, { spec: { minReadySeconds: 5 } });
  await daemon.until({ state: 'out-of-sync' });
  await daemon.stop();

  await site.report(['set-image', 'shop', 'deploy/web', '*=web:2']);
  site.pull();
  expect(site.git('show', 'HEAD:root/shop.yaml')).toBe(root(site.namespace).replace('web:1', 'web:2').trim());
  await site.report();
  expect(await image()).toBe('web:2');
  await site.report(['rollback', 'shop', '--hold', '--to', first]);
  expect(await image()).toBe('web:1');
});
