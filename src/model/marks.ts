export const FIELD_MANAGER = 'trueup';

/** The one label on every managed object. */
export const INSTANCE_LABEL = 'trueup.dev/instance';

/** Annotations that trueup writes. Git cannot set them. */
export const MARK = {
  app: 'trueup.dev/app',
  integration: 'trueup.dev/integration',
  digest: 'trueup.dev/sha256sum',
  revision: 'trueup.dev/revision',
  source: 'trueup.dev/source',
} as const;

/** Annotations that users write. */
export const OPTION = {
  prune: 'trueup.dev/prune',
  recreate: 'trueup.dev/recreate',
  wave: 'trueup.dev/wave',
  hook: 'trueup.dev/hook',
  hookDeletePolicy: 'trueup.dev/hook-delete-policy',
  ignore: 'trueup.dev/ignore',
  patch: 'trueup.dev/patch',
} as const;

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
