import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, createSite, deployment, mustRun, secret } from '../../support/index.js';

const env = [{ name: 'OLD', value: '1' }];
const before = (metadata = {}) => deployment('web', { minReadySeconds: 7, container: { env } }, metadata);
const CHART = 'apiVersion: v2\nname: shop\nversion: 1.0.0';
const helm = (site, ...args) =>
  mustRun('helm', ['--kubeconfig', site.cluster.kubeconfig, '--namespace', site.namespace, ...args]);
const helmInstall = (flag) => (site) => helm(site, 'install', 'shop', join(site.work, 'app'), flag);

const TOOLS = [
  {
    tool: 'Flux',
    owner: 'flux',
    install({ cluster, namespace }) {
      const labels = {
        'kustomize.toolkit.fluxcd.io/name': 'shop',
        'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
      };
      return cluster.apply(before({ namespace, labels }), { manager: 'kustomize-controller' });
    },
  },
  {
    tool: 'Argo CD',
    owner: 'argocd',
    install({ cluster, namespace }) {
      const annotations = { 'argocd.argoproj.io/tracking-id': `shop:apps/Deployment:${namespace}/web` };
      // By default it applies on the client side, under its own manager's name.
      return cluster.kubectl(
        ['apply', '--field-manager=argocd-controller', '-f', '-'],
        JSON.stringify(before({ namespace, annotations })),
      );
    },
  },
  { tool: 'a Helm release', owner: 'helm', install: helmInstall('--server-side=true') },
  {
    tool: 'a Helm release that was applied on the client side',
    owner: 'helm',
    install: helmInstall('--server-side=false'),
  },
  {
    tool: 'kubectl apply',
    install: ({ cluster, namespace }) => cluster.kubectl(['apply', '-f', '-'], JSON.stringify(before({ namespace }))),
  },
];

test.each(TOOLS)(
  'an object is taken over from $tool with no restart, and fields that git drops then leave',
  async ({ owner, install }) => {
    const file = owner === 'helm' ? 'app/templates/web.yaml' : 'app/web.yaml';
    const site = await createSite({
      files: { [file]: before(), ...(owner === 'helm' && { 'app/Chart.yaml': CHART }) },
    });
    await install(site);
    const old = await site.get('Deployment', 'web');

    if (owner) {
      const refused = await site.report(['sync'], { status: 1 });
      expect(refused.apps[0].errors[0].message).toContain(owner);
      site.configure({ apps: { shop: { take_over: [owner] } } });
    }
    expect((await site.report()).actions).toEqual(['adopt Deployment web']);
    const taken = await site.get('Deployment', 'web');
    expect([taken.metadata.uid, taken.spec]).toEqual([old.metadata.uid, old.spec]);
    expect(JSON.stringify([taken.metadata.labels, taken.metadata.annotations])).not.toMatch(
      /fluxcd|argoproj|meta\.helm\.sh/,
    );

    site.configure({ apps: { shop: { take_over: undefined } } });
    site.commit({ [file]: deployment('web') });
    await site.report();
    const { spec } = await site.get('Deployment', 'web');
    expect([spec.minReadySeconds, spec.template.spec.containers[0].env]).toEqual([undefined, undefined]);
  },
);

test("a release keeps its generated password, its install hook stays put, and the guide's step disarms uninstall", async () => {
  const site = await createSite({
    app: { take_over: ['helm'] },
    files: {
      'app/Chart.yaml': CHART,
      'app/templates/db.yaml': secret('db', { password: 'p{{ randAlphaNum 20 }}' }),
      'app/templates/seed.yaml': configMap('seed', {}, { annotations: { 'helm.sh/hook': 'post-install' } }),
    },
  });
  await helm(site, 'install', 'shop', join(site.work, 'app'));
  const { data } = await site.get('Secret', 'db');
  expect((await site.converge()).real.actions).toEqual(['adopt Secret db']);
  await site.cluster.kubectl(['delete', 'secret', '--namespace', site.namespace, '--selector', 'owner=helm,name=shop']);
  await expect(helm(site, 'uninstall', 'shop')).rejects.toThrow('not found');
  expect((await site.get('Secret', 'db')).data).toEqual(data);
});
