import type { AppDefinition } from '../model/app.js';
import type { AppOutcome, Hold, Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { type AppRecord, describeHold, suspensionIn } from '../reconcile/index.js';

/** An app with nothing to report, but for `fields`. `ok` and a `failed` state follow from the errors. */
export function appOutcome(
  { name, cluster, integration, parent }: Pick<AppDefinition, 'name' | 'cluster' | 'integration' | 'parent'>,
  fields: Partial<AppOutcome> = {},
): AppOutcome {
  const ok = !fields.errors?.length;
  return {
    name,
    cluster,
    integration,
    ...(parent && { parent }),
    revision: '',
    ok,
    state: ok ? 'synced' : 'failed',
    health: 'unknown',
    unchanged: 0,
    errors: [],
    warnings: [],
    changes: [],
    ...fields,
  };
}

/** For a report that reads the record and not git. */
export function recordedFields({ revision, revisions, history, soakUntil }: AppRecord): Partial<AppOutcome> {
  return { revision, pins: revisions.wanted?.pins, revisions, lastSync: history[0]?.time, soakUntil };
}

export function holdFields(holds: Hold[]): Partial<AppOutcome> {
  const whole = suspensionIn(holds) ?? holds.find(({ revision }) => revision);
  return {
    ...(holds.length > 0 && { holds }),
    ...(whole && { reason: describeHold(whole) }),
    ...(suspensionIn(holds) && { state: 'suspended' }),
  };
}

export function outcomeOf(dryRun: boolean, apps: AppOutcome[], errors: Problem[] = []): Outcome {
  return { version: 1, dryRun, ok: errors.length === 0 && apps.every((app) => app.ok), errors, apps };
}
