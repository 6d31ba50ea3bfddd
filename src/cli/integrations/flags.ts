import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Integration } from '../../apps/app-interface/integration.js';
import { clusterRoleBindings } from '../../apps/app-interface/integrations/clusterrolebindings.js';
import { limitRanges } from '../../apps/app-interface/integrations/limitranges.js';
import { resourceQuotas } from '../../apps/app-interface/integrations/resourcequotas.js';
import { roleBindings } from '../../apps/app-interface/integrations/rolebindings.js';
import { serviceAccountTokens } from '../../apps/app-interface/integrations/serviceaccount-tokens.js';
import type { AppInterfaceSettings } from '../../config/app-interface.js';
import { collect } from '../flags.js';
import { collectOwner } from '../reconcile/take-over.js';

export interface Flags {
  clusterName?: string[];
  excludeCluster?: string[];
  namespaceName?: string[];
  saasFileName?: string;
  envName?: string;
  internal?: boolean;
  external?: boolean;
  threadPoolSize?: number;
  supportRoleRef?: boolean;
  revokeLeftovers?: boolean;
  ref?: string;
  worktree?: boolean;
  deep?: boolean;
  wait?: boolean;
  /** False after `--no-take-over`. */
  takeOver?: string[] | false;
  allowMassDelete?: boolean;
  exitCode?: boolean;
}

function poolSize(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999');
  return Number(text);
}

/** The spellings of Python's click, which parses qontract-reconcile's flags. */
function truth(text: string): boolean {
  if (/^(1|true|t|yes|y|on)$/i.test(text)) return true;
  if (/^(0|false|f|no|n|off)$/i.test(text)) return false;
  throw new InvalidArgumentError('It must be true or false');
}

function noVaultOutput(): never {
  throw new InvalidArgumentError('It is not supported: trueup never writes to Vault');
}

/** What a bare `--take-over` stands for. */
const UNOWNED = 'unowned';

/** qontract-reconcile has the switch `--take-over/--no-take-over` on two integrations, and acts on it for LimitRanges alone. */
function takeOverOptions(integration: Integration): Option[] {
  const meaning = 'take objects from another tool, app:NAME or instance:NAME';
  if (integration !== limitRanges && integration !== resourceQuotas)
    return [new Option('--take-over <owner>', meaning).argParser(collectOwner)];
  const bare = integration === limitRanges ? '; alone, delete the LimitRanges that git does not hold' : '';
  const add = (owner: string, earlier: Flags['takeOver']): string[] => [
    ...(earlier || []),
    ...(owner === UNOWNED ? [owner] : collectOwner(owner)),
  ];
  return [
    new Option('--take-over [owner]', meaning + bare).preset(UNOWNED).argParser(add),
    new Option('--no-take-over', 'leave other objects alone (the default)'),
  ];
}

export function ownersIn({ takeOver }: Flags): string[] {
  return (takeOver || []).filter((owner) => owner !== UNOWNED);
}

/** `[app_interface]`, with the flags that win over it. */
export function withFlags(section: AppInterfaceSettings, flags: Flags): AppInterfaceSettings {
  const { supportRoleRef = section.supportRoleRef, revokeLeftovers = section.revokeLeftovers, takeOver } = flags;
  return { ...section, supportRoleRef, revokeLeftovers, exclusive: (takeOver || []).includes(UNOWNED) };
}

export function defineFlags(command: Command, integration: Integration): Command {
  command
    .option('--cluster-name <name>', 'the same as --cluster', collect)
    .option('--exclude-cluster <name>', 'leave this cluster out; repeat it for several', collect);
  if (integration.per === 'target') {
    command
      .option('--saas-file-name <name>', 'only the targets of this saas file')
      .option('--env-name <name>', 'only the targets whose namespace is in this environment');
  }
  if (integration.per !== 'cluster') {
    command.option('--namespace-name <name>', 'only this namespace; repeat it for several', collect);
  }
  if (integration === roleBindings) {
    command.option('--support-role-ref [boolean]', 'let "role:" mean a Role, not a ClusterRole', truth);
  }
  if (integration === roleBindings || integration === clusterRoleBindings) {
    command.option('--revoke-leftovers', 'delete the bindings that qontract-reconcile made and git does not hold');
  }
  if (integration === serviceAccountTokens) {
    command.addOption(new Option('--vault-output-path <path>').argParser(noVaultOutput).hideHelp());
  }
  for (const option of takeOverOptions(integration)) command.addOption(option);
  return command
    .addOption(new Option('--internal', 'only clusters with internal: true').conflicts('external'))
    .option('--external', 'only the other clusters')
    .option('--thread-pool-size <count>', 'the most requests in flight to one cluster', poolSize)
    .option('--ref <ref>', 'a branch, tag or commit in place of the configured one')
    .addOption(
      new Option('--worktree', 'read the files of your checkout, committed or not (dry run only)').conflicts('ref'),
    )
    .option('--deep', 'ask the server about every object, whatever its fingerprint says')
    .option('--wait', 'wait until the objects are healthy, and prune only then')
    .option('--allow-mass-delete', 'prune more than the guard allows')
    .option('--exit-code', 'exit with 3 when there are changes');
}
