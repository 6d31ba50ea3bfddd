import { messageOf } from '../../model/problem.js';
import { environmentProxy, PROXY_SCHEMES, parseAddress } from '../../net/proxy.js';
import { badKubeconfig } from './kubeconfig.js';
import type { Endpoint } from './types.js';

/** Without a proxy of its own it takes the environment's. */
export function endpointOf(
  { server, proxy, ...rest }: Omit<Endpoint, 'url' | 'proxy'> & { server: string; proxy?: string },
  env: NodeJS.ProcessEnv,
): Endpoint {
  try {
    const url = parseAddress(server, 'server', ['https', 'http']);
    const through = proxy ?? environmentProxy(url, env);
    return { ...rest, url, proxy: through ? parseAddress(through, 'proxy', PROXY_SCHEMES) : undefined };
  } catch (error) {
    throw badKubeconfig(messageOf(error));
  }
}
