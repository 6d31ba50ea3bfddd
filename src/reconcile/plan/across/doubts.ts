import { describe, groupKind } from '../../../model/resource.js';
import { noted, unjudgedNote } from '../change.js';
import { compareRanks } from '../order.js';
import type { Context, PlannedChange } from '../types.js';

/** A change that sets a new rule for others, which their dry runs have not met. */
interface Doubt {
  /** The kinds that the rule is for, as `Kind.group`. */
  kinds: RegExp;
  /** The namespace in which this change sets the rule, if it does. */
  ruleIn(planned: PlannedChange): string | undefined;
}

const ENFORCE = 'pod-security.kubernetes.io/enforce';

const DOUBTS: Doubt[] = [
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
    ruleIn: ({ target, item, change }) =>
      groupKind(target.type) === 'LimitRange' && item && change.diff !== '' ? target.namespace : undefined,
  },
];

/** A dry run that passed under the old rules is no verdict, and is not shown as one. */
export function doubt({ earlier }: Context, changes: PlannedChange[]): PlannedChange[] {
  const rules = [...new Set([...earlier, ...changes])].flatMap((setter) =>
    DOUBTS.flatMap(({ kinds, ruleIn }) => {
      const namespace = ruleIn(setter);
      return namespace ? [{ kinds, namespace, setter }] : [];
    }),
  );
  return changes.map((planned) => {
    const { item, target, change, rank } = planned;
    if (!item || change.error || change.verified === 'none') return planned;
    const rule = rules.find(
      ({ kinds, namespace, setter }) =>
        namespace === target.namespace &&
        kinds.test(groupKind(target.type)) &&
        (earlier.includes(setter) || compareRanks(setter.rank, rank) < 0),
    );
    if (!rule) return planned;
    const newRules = `The new rules of ${describe(rule.setter.change)}`;
    const unjudgedRules = [...(planned.unjudgedRules ?? []), newRules];
    return noted({ ...planned, unjudgedRules }, unjudgedNote(newRules), { verified: 'none' });
  });
}
