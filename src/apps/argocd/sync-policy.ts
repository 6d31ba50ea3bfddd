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

async function ignoreRules(definition: Definition, spec: Application, isRespected: boolean): Promise<IgnoreRule[]> {
  const rules: IgnoreRule[] = [];
  for (const [i, rule] of (spec.ignoreDifferences ?? []).entries()) {
    const {
      group = '',
      kind = '',
      name,
      namespace,
      jqPathExpressions: jq = [],
      managedFieldsManagers: managers = [],
    } = rule;
    const unreadable = jq.findIndex((expression) => !parseJqPath(expression));
    if (unreadable >= 0) {
      const field = ['spec', 'ignoreDifferences', i, 'jqPathExpressions', unreadable];
      throw await fieldError(definition, field, 'uses more of jq than paths, "|" and select()');
    }
    // To Argo CD a step of `*` is a key like any other, and no object has it.
    const pointers = (rule.jsonPointers ?? []).filter(
      (pointer) => pointer.startsWith('/') && !/\/\*(\/|$)/.test(pointer),
    );
    if (pointers.length + jq.length + managers.length === 0) continue;
    const subject = { group, kind, name: name || undefined, namespace: namespace || undefined };
    rules.push({ ...subject, pointers, jq, managers, untilChanged: !isRespected });
  }
  return rules;
}

/** `isAutomated` is given where a set's rollout or a project's window decides in place of the Application. */
export async function syncPolicyOf(
  definition: Definition,
  spec: Application,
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
      ignore: await ignoreRules(definition, spec, has('RespectIgnoreDifferences=true')),
      helm: { hookRules: 'argocd' },
    },
    createsNamespace: has('CreateNamespace=true'),
    cascades:
      finalizers.some((name) => /^resources-finalizer\.argocd\.argoproj\.io(\/|$)/.test(name)) &&
      !has('Delete=false', 'Delete=confirm'),
    warnings,
  };
}
