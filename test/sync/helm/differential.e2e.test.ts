import { describe, expect, test } from 'vitest';
import { configMap, crd, deployment, job, secret, service } from '../../support/index.js';
import { helmAndTrueup } from './compare.js';

const on = (events, weight?, policy?) => ({
  annotations: { 'helm.sh/hook': events, 'helm.sh/hook-weight': weight, 'helm.sh/hook-delete-policy': policy },
});
// The server copies the pod's labels to a Job that has none, and under trueup it always has one.
const task = (name, marks, image = 'task:1') =>
  job(name, { image, backoffLimit: 0 }, { ...marks, labels: { task: name } });

describe('Helm and trueup agree on', () => {
  test('an install, an upgrade and an uninstall with hooks of every event', async () => {
    const t = await helmAndTrueup();
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'hook-unbound', ...on('pre-install') },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    };
    const chart = (version, more) => () => ({
      'values.yaml': `version: "${version}"`,
      // These pods never become ready, which must not hold back the post hooks.
      'templates/web.yaml': [deployment('web', { image: 'nopull:{{ .Values.version }}' }), service('web'), ...more],
      'templates/hooks.yaml': [
        task('hook-z-first', on('pre-install,pre-upgrade', '-1', 'hook-succeeded')),
        configMap(
          'hook-b',
          { v: '{{ .Values.version }}' },
          on('pre-install,pre-upgrade', '', 'before-hook-creation,x'),
        ),
        task('hook-a', on('pre-install,pre-upgrade')),
        configMap('hook-twin', { event: 'pre-install' }, on('pre-install', '10')),
        configMap('hook-twin', { event: 'post-install' }, on('post-install')),
        configMap('hook-twin', { event: 'pre-delete {{ .Values.version }}' }, on('pre-delete')),
        task('hook-migrate', on('post-install,post-upgrade')),
        task('hook-sweep', on('post-delete', '0', 'hook-succeeded')),
        secret('hook-token', { token: 'hunter2-hunter2' }, on('post-delete', '-1')),
        task('hook-never', on('test')),
        task('hook-back', on('pre-rollback')),
      ],
    });
    const withClaim = (namespace) => ({ ...chart(1, [configMap('old')])(namespace), 'templates/claim.yaml': claim });
    const { sequence } = await t.deliver(withClaim);
    expect(sequence.map((step) => step.replace(/.*hook-/, '')).join(' ')).toBe(
      'z-first a b unbound twin objects migrate twin',
    );
    expect((await t.sync()).actions).toEqual([]);

    const kept = configMap('kept', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } });
    await t.deliver((namespace) => ({
      ...chart(2, [{ ...kept, data: undefined }])(namespace),
      'templates/claim.yaml': claim,
    }));

    // A claim may hold data, so trueup keeps it as Helm does.
    const { objects, preview } = await t.uninstall({
      same: ({ 'PersistentVolumeClaim hook-unbound': _, ...rest }) => rest,
    });
    expect(preview.actions.filter((action) => action.startsWith('hook'))).toEqual([
      'hook ConfigMap hook-twin',
      'hook Job hook-sweep',
      'hook Secret hook-token',
    ]);
    expect(objects['ConfigMap hook-twin'].data).toEqual({ event: 'pre-delete 2' });
    expect(objects['PersistentVolumeClaim hook-unbound']).toBeDefined();
    const state = await Promise.all(['ConfigMap', 'Secret'].map((kind) => t.cluster.list(kind, t.site.stateNamespace)));
    expect(state.flat().filter(({ metadata }) => metadata.name.startsWith('trueup-app'))).toEqual([]);
    for (const text of ['hunter2', btoa('hunter2-hunter2')]) expect(t.site.said).not.toContain(text);
  });

  test('a hook that fails', async () => {
    const t = await helmAndTrueup();
    const { objects } = await t.deliver(
      () => ({
        'templates/all.yaml': [
          configMap('app'),
          configMap('hook-1', undefined, on('pre-install', '0', 'hook-succeeded')),
          task('hook-2', on('pre-install', '0', 'hook-succeeded'), 'fail:1'),
          task('hook-3', on('pre-install')),
        ],
      }),
      { fails: true },
    );
    expect(Object.keys(objects)).toEqual(['Job hook-2']);
  });

  test('crds/ that two subcharts bring, which come before any hook and outlast the release', async () => {
    const t = await helmAndTrueup({ helm: { crds: 'create' } });
    const chart = (spec) => (namespace) => ({
      'templates/all.yaml': [configMap('app', { spec: spec.type }), configMap('hook-a', undefined, on('pre-install'))],
      ...Object.fromEntries(
        ['one', 'two'].flatMap((name) => [
          [`charts/${name}/Chart.yaml`, `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`],
          [`charts/${name}/crds/widget.yaml`, crd(`${namespace}.example.com`, 'Widget', { spec })],
        ]),
      ),
    });
    const { sequence, preview } = await t.deliver(chart({ type: 'object' }));
    expect([sequence[0], preview.apps[0].warnings]).toEqual(['crds', []]);
    await t.deliver(chart({ type: 'string' }));
    expect(Object.keys((await t.uninstall()).objects)).toEqual([
      'CustomResourceDefinition widgets.NAMESPACE.example.com',
    ]);
  });
});
