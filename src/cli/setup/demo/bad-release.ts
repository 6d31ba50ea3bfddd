import { setTimeout as sleep } from 'node:timers/promises';
import { rollback } from '../../../actions/rollback/index.js';
import type { Outcome } from '../../../model/outcome.js';
import type { Session } from '../../../sync/session.js';
import { readStatus } from '../../../sync/status.js';
import type { Cli } from '../../command.js';
import { showEdit } from '../../operate/edit-view.js';
import { statusText } from '../../operate/status.js';
import { DEMO_USER, pull } from './repository.js';

const POLL_MS = 250;
const MAX_POLLS = 480;

/** Shows `status` once the new pod has crashed, and tells whether that names the pod. */
export async function showStuckPod(cli: Cli, session: Session): Promise<boolean> {
  const namesPod = ({ apps }: Outcome): boolean => apps.some(({ healthReason }) => healthReason?.includes('; pod '));
  let status = await readStatus(session, { apps: ['shop'] });
  for (let polls = 0; polls < MAX_POLLS && !namesPod(status); polls++) {
    await sleep(POLL_MS, undefined, { signal: cli.signal });
    status = await readStatus(session, { apps: ['shop'] });
  }
  cli.print(statusText(status, cli.colour));
  return namesPod(status);
}

export async function showRollback(cli: Cli, session: Session, repository: string): Promise<boolean> {
  const report = await rollback(session, DEMO_USER, {
    app: 'shop',
    clusters: [],
    dryRun: false,
    wait: true,
    signal: cli.signal,
  });
  await showEdit(cli, report, 'shop');
  await pull(repository);
  return report.result === 'done';
}
