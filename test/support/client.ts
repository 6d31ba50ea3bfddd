import { connect } from '../../src/cluster/connect.js';
import { silentLogger } from '../../src/log/logger.js';
import { defer } from './scratch.js';

/** trueup's own client. `where` is a kubeconfig file, or fields of the cluster's settings. */
export async function connectTo(where: string | object, options = {}) {
  const settings = { name: 'lab', ...(typeof where === 'string' ? { kubeconfig: where } : where) };
  const client = await connect(settings, { agent: 'test', log: silentLogger, ...options });
  defer(() => client.close());
  return client;
}
