import type { AppDefinition } from '../../model/app.js';
import { fetchedKey } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import type { Plan } from '../../reconcile/index.js';
import type { Catalog } from '../catalog.js';
import type { AppOptions } from '../types.js';

/** Another process may have delivered a newer commit since this one read git, and that must not be undone. */
export async function refuseOlderRevision(
  { app, inventory: { record } }: Pick<Plan, 'inventory'> & { app: AppDefinition & { revision: string } },
  catalog: Pick<Catalog, 'isOvertaken'>,
  { mayFollow }: Pick<AppOptions, 'mayFollow'>,
): Promise<void> {
  if (!record || (mayFollow?.(app, fetchedKey(record)) ?? !(await catalog.isOvertaken(app, record.revision)))) return;
  throw new TrueupError(
    'moved',
    `${app.name} was last synced at ${record.revision.slice(0, 12)}, which may be newer than ${app.revision.slice(0, 12)}`,
  );
}
