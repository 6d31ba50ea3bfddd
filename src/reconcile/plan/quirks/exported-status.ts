import type { Quirk } from './types.js';

/** Only built-in kinds: for a custom one without the subresource, `status` is data like any other. */
export const exportedStatus: Quirk = {
  name: 'an exported status is dropped',
  kinds:
    /^\w+(\.(apps|batch|autoscaling|policy|(apiextensions|apiregistration|networking|storage|admissionregistration)\.k8s\.io))?$/,
  normalise: ({ status, ...rest }) => rest,
};
