import { UsageError } from '../model/problem.js';
import { faultsOf, wording } from './faults.js';
import { NAME, NAME_HINT } from './fields.js';
import { configSchema, DEFAULT_CLUSTER, resolveSettings } from './schema.js';
import type { Settings } from './settings.js';

interface AdHocOptions {
  name: string;
  repo: string;
  path?: string;
  namespace?: string;
  context?: string;
  stateNamespace?: string;
  prune: boolean;
}

function flagFor(key: string): string {
  return key === 'url' ? '--repo' : `--${key.replaceAll('_', '-')}`;
}

/** The settings of `sync NAME --repo URL`: one source, one cluster and one app, checked as a file's would be. */
export function adHocSettings(options: AdHocOptions): Settings {
  const { name, repo, path, namespace, context, stateNamespace, prune } = options;
  if (!NAME.test(name)) throw new UsageError('usage', `an app must be named with ${NAME_HINT}`);
  const raw = {
    sources: { main: { url: repo } },
    clusters: { [DEFAULT_CLUSTER]: { context, state_namespace: stateNamespace } },
    apps: { [name]: { path, namespace, prune } },
  };
  const result = configSchema.safeParse(raw, { error: wording });
  if (result.success) return resolveSettings(result.data, process.cwd());
  const faults = faultsOf(result.error.issues, raw);
  const messages = faults.map((fault) => `${flagFor(String(fault.path.at(-1)))} ${fault.message}`);
  throw new UsageError('usage', messages.join('; '));
}
