import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Integration } from '../../apps/app-interface/integration.js';
import { roleBindings } from '../../apps/app-interface/integrations/rolebindings.js';
import { collect } from '../reconcile/session.js';
import { collectOwner } from '../reconcile/take-over.js';

export interface Flags {
  clusterName?: string[];
  excludeCluster?: string[];
  namespaceName?: string[];
  internal?: boolean;
  external?: boolean;
  threadPoolSize?: number;
  supportRoleRef?: boolean;
  ref?: string;
  worktree?: boolean;
  deep?: boolean;
  wait?: boolean;
  takeOver?: string[];
  allowMassDelete?: boolean;
  exitCode?: boolean;
}

function poolSize(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999');
  return Number(text);
}

export function defineFlags(command: Command, integration: Integration): Command {
  command
    .option('--cluster-name <name>', 'the same as --cluster', collect)
    .option('--exclude-cluster <name>', 'leave this cluster out; repeat it for several', collect);
  if (integration.per === 'namespace') {
    command.option('--namespace-name <name>', 'only this namespace; repeat it for several', collect);
  }
  if (integration === roleBindings) command.option('--support-role-ref', 'let "role:" mean a Role, not a ClusterRole');
  return command
    .addOption(new Option('--internal', 'only clusters with internal: true').conflicts('external'))
    .option('--external', 'only the other clusters')
    .option('--thread-pool-size <count>', 'the most requests in flight to one cluster', poolSize)
    .option('--ref <ref>', 'a branch, tag or commit in place of the configured one')
    .addOption(new Option('--worktree', 'read uncommitted files of a local source (dry run only)').conflicts('ref'))
    .option('--deep', 'ask the server about every object, whatever its fingerprint says')
    .option('--wait', 'wait until the objects are healthy, and prune only then')
    .option('--take-over <owner>', 'take objects from another tool, app:NAME or instance:NAME', collectOwner)
    .option('--allow-mass-delete', 'prune more than the guard allows')
    .option('--exit-code', 'exit with 3 when there are changes');
}
