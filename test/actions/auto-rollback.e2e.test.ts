import { expect, test } from 'vitest';
import { approve } from '../../src/actions/approve.js';
import { openContext } from '../../src/actions/context.js';
import { rollBackFailedRelease } from '../../src/actions/rollback/automatic.js';
import { resume } from '../../src/actions/suspend.js';
import { createSite } from '../support/index.js';
import { ann, inProcess } from './in-process.js';

const shop = { app: 'shop', clusters: [], dryRun: false };
const chart = {
  'app/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'app/templates/all.yaml': `apiVersion: v1
kind: Secret
metadata: { name: login }
stringData: { password: "{{ randAlphaNum 16 }}", release: "{{ .Values.release }}" }
{{- if .Values.job }}
---
apiVersion: batch/v1
kind: Job
metadata: { name: never-ends }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: main, image: task }] } } }
{{- end }}
`,
};

test('a chart with a random value stays pinned until its inputs change, and its approval is not used again', async () => {
  const app = { approval: true, on_failure: 'rollback', timeout: '1s' };
  const site = await createSite({ app, files: { ...chart, 'app/values.yaml': 'release: 1' } });
  const { act, daemonPass } = inProcess(site);
  const approveAndPass = () => act((session) => approve(session, ann, shop)).then(() => daemonPass());
  async function failAndGoBack() {
    const failed = await approveAndPass();
    expect(failed.errors).toMatchObject([{ code: 'not-ready' }]);
    await act(async (session) => {
      const context = await openContext(session);
      expect(await rollBackFailedRelease(context, context.catalog.apps[0], failed, () => {})).toBeUndefined();
    });
    expect(await daemonPass()).toMatchObject({ state: 'synced', revision: good });
  }
  const { revision: good } = await approveAndPass();
  site.commit({ 'app/values.yaml': 'release: 2\njob: true' });
  await failAndGoBack();
  site.commit({ 'README.md': 'Not part of the app.' });
  expect(await daemonPass()).toMatchObject({ revision: good, changes: [], holds: [{ revision: good }] });

  await act((session) => resume(session, ann, shop));
  expect(await daemonPass()).toMatchObject({ state: 'awaiting-approval' });
  await failAndGoBack();

  const fix = site.commit({ 'app/values.yaml': 'release: 3' });
  const preview = await daemonPass({ dryRun: true, unattended: false });
  expect(preview).toMatchObject({ revision: fix, changes: [{ name: 'login' }] });
  expect(await approveAndPass()).toMatchObject({ state: 'synced', revision: fix, changes: [{ applied: true }] });
});
