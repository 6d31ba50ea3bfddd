// A dry run is judged against the cluster as it is, and the write against the cluster as earlier changes leave it.
// So a refusal stands unless an earlier change alters something that it rests on.
import type { Reader } from '../../../cluster/types.js';
import { describe } from '../../../model/resource.js';
import { changesContent, noted } from '../change.js';
import { compareRanks, justAfter } from '../order.js';
import type { Failure, PlannedChange } from '../types.js';
import { type Input, inputsOf, policyParameters, type Refused } from './admission-inputs.js';

/** The last change among `candidates` that may lift a refusal of `planned`, if it can be made in time. */
type CureFinder = (planned: PlannedChange, failure: Failure, candidates: PlannedChange[]) => PlannedChange | undefined;

/** Reads the admission policies that these failures name, each one once. */
export async function createCureFinder(
  reader: Reader,
  failures: Failure[],
  pending: PlannedChange[],
): Promise<CureFinder> {
  const parameters = new Map<string, Input | undefined>();
  for (const cause of failures.flatMap(({ causes }) => causes)) {
    if (cause.type !== 'policy-denied' || parameters.has(`${cause.policy}/${cause.binding}`)) continue;
    parameters.set(`${cause.policy}/${cause.binding}`, await policyParameters(reader, cause.policy, cause.binding));
  }
  const earlierApps = new Set(pending);
  const context: Omit<Refused, 'planned'> = {
    isPending: (change) => earlierApps.has(change),
    parametersOf: (policy, binding) => parameters.get(`${policy}/${binding}`),
  };
  return (planned, { causes }, candidates) => {
    const inputs = causes.flatMap((cause) => inputsOf(cause, { ...context, planned }));
    if (inputs.length === 0) return undefined;
    // Within a wave the order is ours to choose.
    const inTime = ({ rank }: PlannedChange): boolean =>
      compareRanks({ ...rank, tier: Number.NEGATIVE_INFINITY }, planned.rank) < 0;
    const cures = (other: PlannedChange): boolean =>
      !other.change.error &&
      (changesContent(other) || other.change.action === 'delete') &&
      inputs.some((reads) => reads(other));
    const own = candidates.filter((other) => other.key !== planned.key && inTime(other) && cures(other));
    return own.sort((a, b) => compareRanks(a.rank, b.rank)).at(-1) ?? pending.findLast(cures);
  };
}

function deferred(planned: PlannedChange, cure: PlannedChange, inThisPlan: boolean): PlannedChange {
  const { change, failure, item, rank } = planned;
  const state = cure.change.action === 'delete' ? 'gone' : 'in place';
  return noted(
    {
      ...planned,
      rank: inThisPlan && compareRanks(rank, cure.rank) <= 0 ? justAfter(cure.rank) : rank,
      after: item?.resource,
      changedPaths: item && [[]],
      deferred: true,
      failure: undefined,
      refusal: change.error && failure && { ...failure, problem: change.error },
    },
    `It cannot be judged before ${describe(cure.change)} is ${state}.`,
    { error: undefined, verified: 'none' },
  );
}

/** A change whose refusal an earlier one may lift does not block the plan. It is marked unverified, and judged in its turn. */
export async function deferValidation(
  changes: PlannedChange[],
  pending: PlannedChange[],
  reader: Reader,
): Promise<PlannedChange[]> {
  const failures = changes.flatMap(({ failure }) => failure ?? []);
  if (failures.length === 0) return changes;
  const findCure = await createCureFinder(reader, failures, pending);
  // A deferred change may in turn be what another one waits for.
  for (let current = changes; ; ) {
    const next = current.map((planned) => {
      const cure = planned.failure && findCure(planned, planned.failure, current);
      return cure ? deferred(planned, cure, current.includes(cure)) : planned;
    });
    if (next.every((planned, i) => planned === current[i])) return next;
    current = next;
  }
}
