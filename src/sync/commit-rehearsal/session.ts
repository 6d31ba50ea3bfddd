import { TrueupError } from '../../model/problem.js';
import type { ClusterConnection } from '../connection.js';
import { Session } from '../session.js';

/** A session that can reach a sandbox and no other cluster. It reads no kubeconfig and sends no token. */
export class SandboxedSession extends Session {
  private sandbox?: ClusterConnection;

  /** From now on this connection stands for the cluster that it is named after. */
  attach(sandbox: ClusterConnection): void {
    this.sandbox = sandbox;
  }

  override async connection(name: string): Promise<ClusterConnection> {
    if (this.sandbox?.settings.name === name) return this.sandbox;
    throw new TrueupError('cluster-input', `it needs the cluster ${name}, and a rehearsal asks none`);
  }
}
