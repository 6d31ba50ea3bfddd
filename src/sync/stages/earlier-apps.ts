// A chart is rendered for the cluster as the apps that go before it leave it.
import type { App, AppDefinition, Resolved } from '../../model/app.js';
import { usesHelm } from '../../model/pin.js';
import type { PlannedChange } from '../../reconcile/index.js';
import { changesCrd } from '../capabilities.js';
import type { AppOptions } from '../types.js';
import type { Gates } from './gate.js';

/** The changes of the apps that go first, once those have ended, if the app has a chart that must look again. */
export async function earlierChangesToSee(
  app: AppDefinition,
  inputs: Resolved | undefined,
  desired: App | undefined,
  gates: Pick<Gates, 'pendingChanges'>,
  { unattended }: Pick<AppOptions, 'unattended'>,
): Promise<PlannedChange[] | undefined> {
  if (app.after.length === 0) return undefined;
  const pins = (desired ?? inputs)?.pins ?? [];
  // A chart that fails may have failed for want of what they make.
  const failed = desired?.errors.some(({ code }) => code === 'helm-failed');
  if (failed || pins.some(({ kind }) => kind === 'lookup')) return gates.pendingChanges(app);
  // The daemon lets a chart at rest see new CRDs in its next pass, since the wait would hold up a repair of its drift.
  if (!usesHelm(pins) || (!desired && unattended)) return undefined;
  const changes = await gates.pendingChanges(app);
  return changes.some(changesCrd) ? changes : undefined;
}
