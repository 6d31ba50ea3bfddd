import type { AppOutcome, Change, Outcome } from '../../src/model/outcome.js';

export const COMMIT = '1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d';

export const change = (fields: Partial<Change> = {}): Change => ({
  action: 'update',
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  namespace: 'shop',
  name: 'web',
  source: 'apps/shop/web.yaml',
  verified: 'server',
  diff: '@@ -7,2 +7,2 @@\n spec:\n-  replicas: 2\n+  replicas: 3\n',
  ...fields,
});

export const app = (fields: Partial<AppOutcome> = {}): AppOutcome => ({
  name: 'shop',
  cluster: 'prod',
  integration: 'manifests',
  revision: COMMIT,
  ok: fields.state !== 'failed',
  state: fields.changes?.some((each) => !each.applied) ? 'out-of-sync' : 'synced',
  health: 'unknown',
  unchanged: 0,
  errors: [],
  warnings: [],
  changes: [],
  ...fields,
});

export const plan = (...apps: AppOutcome[]): Outcome => ({
  version: 1,
  dryRun: true,
  ok: apps.every(({ ok }) => ok),
  errors: [],
  apps,
});

export const realRun = (...apps: AppOutcome[]): Outcome => ({ ...plan(...apps), dryRun: false });

export const many = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));
