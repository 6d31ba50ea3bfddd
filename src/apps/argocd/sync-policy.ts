// What an Application's `syncPolicy` and `ignoreDifferences` come to.

import { parseJqPath } from '../../model/jq-path.js';
import type { IgnoreRule, Policy } from '../../model/policy.js';
import type { Problem } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { fieldError } from '../units/fields.js';
import type { Definition } from '../units/types.js';
import type { Application } from './schema.js';

const ARGO_RETRIES = 5;
const MOST_RETRIES = 1000;

const OPTIONS = [
  ...['CreateNamespace', 'Prune', 'Delete', 'Force', 'RespectIgnoreDifferences', 'SkipDryRunOnMissingResource'],
  // With these the objects come out the same.
  ...['PruneLast', 'PrunePropagationPolicy', 'ServerSideApply', 'ClientSideApplyMigration', 'Replace', 'Validate'],
  ...['ApplyOutOfSyncOnly', 'FailOnSharedResource'],
];

export interface SyncPolicy {
  policy: Partial<Policy>;
  createsNamespace: boolean;
  /** Removing the Application deletes its objects. */
  cascades: boolean;
  warnings: Problem[];
}

/** Whether its parent's prune, or its parent's removal, would leave it. */
export function isKept({ metadata }: Resource): boolean {
  return /(^|,)\s*(Prune|Delete)=(false|confirm)\s*(,|$)/.test(
    metadata.annotations?.['argocd.argoproj.io/sync-options'] ?? '',
  );
}

export const MORE_OF_JQ = 'uses more of jq than paths, "|" and select()';

/** Undefined if it names no field. */
export function ignoreRuleOf(written: NonNullable<Application['ignoreDifferences']>[number]): IgnoreRule | undefined {
  const { group = '', kind = '', jqPathExpressions: jq = [], managedFieldsManagers: managers = [] } = written;
  // To Argo CD a step of `*` is a key like any other, and no object has it.
  const pointers = (written.jsonPointers ?? []).filter((each) => each.startsWith('/') && !/\/\*(\/|$)/.test(each));
  if (pointers.length + jq.length + managers.length === 0) return undefined;
  return {
    group,
    kind,
    name: written.name || undefined,
    namespace: written.namespace || undefined,
    pointers,
    jq,
    managers,
  };
}

async function ignoreRules(definition: Definition, { ignoreDifferences = [] }: Application): Promise<IgnoreRule[]> {
  for (const [i, { jqPathExpressions = [] }] of ignoreDifferences.entries()) {
    const unreadable = jqPathExpressions.findIndex((expression) => !parseJqPath(expression));
    const field = ['spec', 'ignoreDifferences', i, 'jqPathExpressions', unreadable];
    if (unreadable >= 0) throw await fieldError(definition, field, MORE_OF_JQ);
  }
  return ignoreDifferences.flatMap((written) => ignoreRuleOf(written) ?? []);
}

/** `isAutomated` is given where a set's rollout or a project's window decides in place of the Application. */
export async function syncPolicyOf(
  definition: Definition,
  spec: Application,
  ignoredEverywhere: IgnoreRule[],
  isAutomated?: boolean,
): Promise<SyncPolicy> {
  const { automated, syncOptions = [], retry } = spec.syncPolicy ?? {};
  const has = (...options: string[]): boolean => options.some((option) => syncOptions.includes(option));
  const optionError = (option: string, message: string): ReturnType<typeof fieldError> =>
    fieldError(definition, ['spec', 'syncPolicy', 'syncOptions', syncOptions.indexOf(option)], message);
  if (has('PrunePropagationPolicy=orphan'))
    throw await optionError(
      'PrunePropagationPolicy=orphan',
      'is not supported: trueup deletes an object with its dependants',
    );
  const unknown = syncOptions.filter((option) => !OPTIONS.includes(option.replace(/=.*/s, '')));
  const warnings = await Promise.all(
    unknown.map(async (option): Promise<Problem> => {
      const hint = didYouMean(option.replace(/=.*/s, ''), OPTIONS);
      const { message, source } = await optionError(option, `has no effect, here or in Argo CD${hint}`);
      return { code: 'unknown-option', message, source };
    }),
  );
  const automates = !!automated && automated.enabled !== false;
  const prune = automates && !!automated.prune && !has('Prune=false', 'Prune=confirm');
  const limit = retry?.limit ?? ARGO_RETRIES;
  const ignore = [...(await ignoreRules(definition, spec)), ...ignoredEverywhere];
  const finalizers = definition.resource.metadata.finalizers ?? [];
  return {
    policy: {
      prune,
      approval: !(isAutomated ?? automates),
      selfHeal: isAutomated ?? (automates && !!automated.selfHeal),
      allowEmpty: !prune || automated?.allowEmpty,
      retries: limit < 0 ? MOST_RETRIES : Math.min(limit, MOST_RETRIES),
      expectsKinds: has('SkipDryRunOnMissingResource=true') || undefined,
      recreate: has('Force=true') || undefined,
      ignore: ignore.map((rule) => ({ ...rule, untilChanged: !has('RespectIgnoreDifferences=true') })),
      helm: { hookRules: 'argocd' },
    },
    createsNamespace: has('CreateNamespace=true'),
    cascades:
      finalizers.some((name) => /^resources-finalizer\.argocd\.argoproj\.io(\/|$)/.test(name)) &&
      !has('Delete=false', 'Delete=confirm'),
    warnings,
  };
}
