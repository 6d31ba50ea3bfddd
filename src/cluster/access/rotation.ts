import { accessOfContext } from './context.js';
import { hasChanged, type Kubeconfig, mergeKubeconfigs } from './kubeconfig.js';
import type { Access } from './types.js';

function destinationOf({ endpoint: { url, proxy, insecure, serverName }, impersonate }: Access): string {
  return JSON.stringify([url, proxy, insecure, serverName, impersonate]);
}

/**
 * A context whose credentials and authority follow the kubeconfig, since a daemon outlives them.
 * Once it leads elsewhere they stay as they were: what is meant for another server must not reach this one.
 */
export async function rotatingAccess(config: Kubeconfig, context: string, env: NodeJS.ProcessEnv): Promise<Access> {
  const first = await accessOfContext(config, context, env);
  let known = { config, access: first };

  async function latest(): Promise<Access> {
    try {
      if (!(await hasChanged(known.config))) return known.access;
      const next = await mergeKubeconfigs(config.files);
      const access = await accessOfContext(next, context, env);
      if (destinationOf(access) === destinationOf(first)) known = { config: next, access };
    } catch {
      // A file that is gone or half written takes nothing away.
    }
    return known.access;
  }

  return {
    ...first,
    endpoint: { ...first.endpoint, ca: async () => (await latest()).endpoint.ca() },
    credential: async () => (await latest()).credential(),
  };
}
