import { expect, test } from 'vitest';
import { causesOf, WORDINGS } from '../../src/cluster/causes.js';
import { ApiError } from '../../src/cluster/types.js';
import { binding, claim, object, role, SIZE, widgets, withMetadata, workload } from '../reconcile/cases/objects.js';
import { ADMISSION, serveWebhook } from '../support/admission.js';
import {
  configMap,
  connectTo,
  deployment,
  eventuallyPasses,
  namespace,
  privateCluster,
  rule,
  service,
} from '../support/index.js';

const ON_CONFIG_MAPS = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }];
const only = (name) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });
const quota = (hard) => object('v1', 'ResourceQuota', 'cap', { spec: { hard } });

function webhook(name, clientConfig) {
  const hook = { name: `${name}.example.com`, clientConfig, rules: ON_CONFIG_MAPS, namespaceSelector: only(name) };
  return object(ADMISSION, 'ValidatingWebhookConfiguration', name, {
    webhooks: [{ ...hook, sideEffects: 'None', admissionReviewVersions: ['v1'] }],
  });
}

test('every row of the table matches what a real server says', async () => {
  const cluster = await privateCluster({ apiServerFlags: ['--enable-admission-plugins=ServiceAccount'] });
  const admin = await connectTo(cluster.superuser().kubeconfig, { timing: { backoffMs: 1 } });
  const rights = { cluster: [rule(['create', 'patch'], ['rolebindings'])] };
  const binder = await connectTo((await cluster.user(rights)).kubeconfig);
  const unmatched = new Set(WORDINGS);

  /** A namespace with these objects in it. */
  async function given(name, objects = [], labels = {}) {
    await cluster.apply(namespace(name, { labels }));
    for (const each of [object('v1', 'ServiceAccount', 'default'), ...objects])
      await cluster.apply(each, { namespace: name });
    return name;
  }

  // Admission plugins work from caches, which lag.
  const refused = (namespace, body, cause, { client = admin, method = 'dryRun' } = {}) =>
    eventuallyPasses(async () => {
      const type = (await admin.discover({ fresh: true })).find(body.apiVersion, body.kind);
      const target = { type, namespace, name: body.metadata.name };
      const error = await client[method]({ verb: 'apply', target, body }).catch((thrown) => thrown);
      expect(causesOf(error), error.message).toEqual([cause]);
      for (const row of unmatched)
        if (row.type === cause.type && row.pattern.test(error.message)) unmatched.delete(row);
    });
  const pod = (spec = {}) => workload('Pod', { pod: spec });
  const exposed = (name) => service(name, { type: 'NodePort', ports: [{ port: 80, nodePort: 30_001 }] });
  const plain = await given('plain', [role('reader'), deployment('web'), exposed('first')]);

  await refused('nowhere', configMap('a'), { type: 'missing-namespace' });
  await refused(plain, binding('a', 'absent'), { type: 'missing-role' }, { client: binder });
  await refused(plain, binding('a', 'reader'), { type: 'rbac-escalation' }, { client: binder });
  await refused(plain, configMap('a'), { type: 'rbac-denied' }, { client: binder });
  await refused(plain, pod({ priorityClassName: 'high' }), {
    type: 'missing-class',
    kind: 'PriorityClass',
    name: 'high',
  });
  await refused(plain, pod({ runtimeClassName: 'kata' }), {
    type: 'missing-class',
    kind: 'RuntimeClass',
    name: 'kata',
  });
  await refused(plain, pod({ serviceAccountName: 'bot' }), { type: 'missing-service-account', name: 'bot' });
  await refused(plain, exposed('second'), { type: 'address-allocated' });
  await refused(plain, workload('Deployment', { labels: { app: 'other' } }), { type: 'immutable' });
  await refused(plain, deployment('web', { replicas: 'two' }), { type: 'malformed-apply' });
  // Larger than etcd stores, and smaller than the API server accepts.
  const huge = deployment('huge', { container: { args: ['x'.repeat(1_800_000)] } });
  await refused(plain, huge, { type: 'storage-failed' }, { method: 'send' });

  const hard = { configmaps: '0', 'limits.cpu': '1' };
  const capped = await given('capped', [quota(hard)]);
  await cluster.setStatus('ResourceQuota', 'cap', capped, { hard });
  await refused(capped, configMap('a'), { type: 'quota-not-ready' });
  await cluster.setStatus('ResourceQuota', 'cap', capped, { hard, used: { configmaps: '0', 'limits.cpu': '0' } });
  await refused(capped, configMap('a'), { type: 'quota-exceeded', quota: 'cap' });
  await refused(capped, pod(), { type: 'quota-unmet', quota: 'cap' });

  const limits = [{ type: 'PersistentVolumeClaim', max: { storage: '1Gi' } }];
  const limited = await given('limited', [object('v1', 'LimitRange', 'limits', { spec: { limits } })]);
  await refused(limited, claim('data', '2Gi'), { type: 'limit-range' });
  const strict = await given('strict', [], { 'pod-security.kubernetes.io/enforce': 'restricted' });
  await refused(strict, pod(), { type: 'pod-security', level: 'restricted' });

  const policed = await given('policed', [
    object(ADMISSION, 'ValidatingAdmissionPolicy', 'never', {
      spec: { matchConstraints: { resourceRules: ON_CONFIG_MAPS }, validations: [{ expression: 'false' }] },
    }),
    object(ADMISSION, 'ValidatingAdmissionPolicyBinding', 'here', {
      spec: {
        policyName: 'never',
        validationActions: ['Deny'],
        matchResources: { namespaceSelector: only('policed') },
      },
    }),
  ]);
  await refused(policed, configMap('a'), { type: 'policy-denied', policy: 'never', binding: 'here' });

  // The Service does not exist, so the server dials nothing.
  const absent = { service: { name: 'hook', namespace: plain } };
  const hooked = await given('hooked', [webhook('hooked', absent)]);
  await refused(hooked, configMap('a'), {
    type: 'webhook-failed',
    webhook: 'hooked.example.com',
    service: 'hook',
    namespace: plain,
  });
  const denied = await given('denied', [webhook('denied', await serveWebhook(cluster, () => ({ message: 'no' })))]);
  await refused(denied, configMap('a'), { type: 'webhook-denied', webhook: 'denied.example.com' });

  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig: absent } };
  await cluster.apply(widgets('example.com', { v1: SIZE, v2: SIZE }, { conversion }));
  const old = withMetadata(object('example.com/v1', 'Widget', 'a'), { namespace: plain });
  await refused(plain, old, { type: 'conversion-failed' }, { method: 'send' });

  expect([...unmatched]).toEqual([]);
});

test("a word in a policy's name, or in a refusal that is not admission's, is no sign of an immutable field", () => {
  const denied = "ValidatingAdmissionPolicy 'immutable-tags' with binding 'all' denied request: no";
  expect(causesOf(new ApiError(403, 'Forbidden', denied, [{ message: denied }]))).toMatchObject([
    { type: 'policy-denied' },
  ]);
  expect(causesOf(new ApiError(403, 'Forbidden', 'secrets "immutable" is forbidden'))).toEqual([]);
});

test('a word in the value that the server quotes is no cause', () => {
  const message = 'Invalid value: "immutable!": must be a DNS label';
  expect(causesOf(new ApiError(422, 'Invalid', `metadata.name: ${message}`, [{ message }]))).toEqual([]);
});
