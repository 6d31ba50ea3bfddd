// Webhooks and policies for a story's own namespace. Each returns once the server enforces it.
import { ADMISSION, serveWebhook } from '../../support/admission.js';
import { configMap, defer, eventually } from '../../support/index.js';
import { object } from './objects.js';

const PROBE = 'admission-probe';

function matching(t, resources, operations) {
  return {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': t.ns } },
    rules: [
      { apiGroups: ['*'], apiVersions: ['*'], operations, resources },
      { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] },
    ],
  };
}

async function install(t, ...objects) {
  for (const each of objects) {
    await t.cluster.apply(each);
    // A policy with no binding does nothing. Once the last one is deleted, a server stops watching its kind of parameter for good.
    if (each.kind !== 'ValidatingAdmissionPolicy') defer(() => t.cluster.delete(each.kind, each.metadata.name));
  }
  const path = `${await t.cluster.path('ConfigMap', '', t.ns)}?dryRun=All`;
  await eventually(async () =>
    JSON.stringify(await t.cluster.request('POST', path, configMap(PROBE))).includes('probed'),
  );
}

export async function webhook(t, resources, operations, decide, kind = 'Validating') {
  const clientConfig = await serveWebhook(t.cluster, (request) => {
    if (request.name === PROBE) return { message: 'probed' };
    return resources.includes(request.resource.resource) ? decide(request) : undefined;
  });
  const hook = { name: 'gate.example.com', sideEffects: 'None', admissionReviewVersions: ['v1'], clientConfig };
  const webhooks = [{ ...hook, ...matching(t, resources, operations) }];
  await install(t, object(ADMISSION, `${kind}WebhookConfiguration`, t.ns, { webhooks }));
}

/** `validation` is for `resources`. `spec` and `binding` add to the policy and to its binding. */
export function policy(t, resources, validation, { spec = {}, binding = {} } = {}) {
  const { namespaceSelector, rules } = matching(t, resources, ['CREATE', 'UPDATE']);
  const validations = [
    { expression: `request.name != '${PROBE}'`, message: 'probed' },
    { ...validation, expression: `request.resource.resource == 'configmaps' || (${validation.expression})` },
  ];
  return install(
    t,
    object(ADMISSION, 'ValidatingAdmissionPolicy', t.ns, {
      spec: { matchConstraints: { namespaceSelector, resourceRules: rules }, validations, ...spec },
    }),
    object(ADMISSION, 'ValidatingAdmissionPolicyBinding', t.ns, {
      spec: { policyName: t.ns, validationActions: ['Deny'], ...binding },
    }),
  );
}
