import { describe, groupKind } from '../../../model/resource.js';
import { changesContent, noted, unjudgedNote } from '../change.js';
import { compareRanks } from '../order.js';
import type { PlannedChange } from '../types.js';

/** A kind of change that adds an admission rule. Dry runs made before it is applied do not see that rule. */
interface NewRule {
  /** The kinds that the rule is for, as `Kind.group`. */
  kinds: RegExp;
  /** The namespace in which this change sets the rule, if it does. */
  ruleIn(planned: PlannedChange): string | undefined;
}

const ENFORCE = 'pod-security.kubernetes.io/enforce';

const NEW_RULES: NewRule[] = [
  {
    kinds: /^Pod$/,
    ruleIn({ target, live, after }) {
      const level = after?.metadata.labels?.[ENFORCE] ?? 'privileged';
      const tightens = level !== 'privileged' && level !== live?.metadata.labels?.[ENFORCE];
      return groupKind(target.type) === 'Namespace' && tightens ? target.name : undefined;
    },
  },
  {
    kinds: /^(Pod|PersistentVolumeClaim)$/,
    ruleIn: (planned) =>
      groupKind(planned.target.type) === 'LimitRange' && planned.item && changesContent(planned)
        ? planned.target.namespace
        : undefined,
  },
];

/** Finds the change that sets a new rule for objects of a kind, before a change in the same namespace is made. */
export function newRuleFinder(
  changes: PlannedChange[],
  pending: PlannedChange[],
): (planned: PlannedChange, kind: string) => PlannedChange | undefined {
  const rules = [...new Set([...pending, ...changes])].flatMap((setter) =>
    NEW_RULES.flatMap(({ kinds, ruleIn }) => {
      const namespace = ruleIn(setter);
      return namespace ? [{ kinds, namespace, setter }] : [];
    }),
  );
  return ({ target, rank }, kind) =>
    rules.find(
      ({ kinds, namespace, setter }) =>
        namespace === target.namespace &&
        kinds.test(kind) &&
        (pending.includes(setter) || compareRanks(setter.rank, rank) < 0),
    )?.setter;
}

/** Marks a change as unverified when its dry run passed under rules that an earlier change replaces. */
export function markStaleDryRuns(changes: PlannedChange[], pending: PlannedChange[]): PlannedChange[] {
  const newRuleFor = newRuleFinder(changes, pending);
  return changes.map((planned) => {
    const { item, target, change } = planned;
    if (!item || change.error || change.verified === 'none') return planned;
    const setter = newRuleFor(planned, groupKind(target.type));
    if (!setter) return planned;
    const newRules = `The new rules of ${describe(setter.change)}`;
    const unjudgedRules = [...(planned.unjudgedRules ?? []), newRules];
    return noted({ ...planned, unjudgedRules }, unjudgedNote(newRules), { verified: 'none' });
  });
}
