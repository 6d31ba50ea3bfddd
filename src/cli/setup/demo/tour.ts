import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Action } from '../../../model/outcome.js';
import { TrueupError } from '../../../model/problem.js';
import { painter } from '../../../report/paint.js';
import { openCatalog } from '../../../sync/catalog.js';
import { runPass } from '../../../sync/pass.js';
import type { Session } from '../../../sync/session.js';
import type { Cli } from '../../command.js';
import { commitAll } from './repository.js';

interface Stop {
  title: string;
  story: string;
  before?(session: Session, repository: string): Promise<void>;
  dryRun: boolean;
  /** The tour fails unless the pass does these and nothing else. */
  actions: Action[];
}

async function scaleByHand(session: Session): Promise<void> {
  const client = await session.client('sandbox');
  const target = { type: (await client.discover()).lookup('deployment'), namespace: 'shop', name: 'web' };
  await client.send({ verb: 'merge-patch', target, manager: 'kubectl-edit', body: { spec: { replicas: 9 } } });
}

async function endTheSale(_: Session, repository: string): Promise<void> {
  const web = join(repository, 'shop/web.yaml');
  await writeFile(web, (await readFile(web, 'utf8')).replace('web:1.0', 'web:1.1'));
  await rm(join(repository, 'shop/spring-sale.yaml'));
  await commitAll(repository, 'Ship 1.1 and end the spring sale');
}

const STOPS: Stop[] = [
  {
    title: 'Preview',
    story: 'The cluster is empty. Git holds a namespace, a CRD, and objects that need them.',
    dryRun: true,
    actions: ['create'],
  },
  { title: 'Apply', story: 'The same plan, sent for real.', dryRun: false, actions: ['create'] },
  {
    title: 'Repair a hand edit',
    story: 'Someone scales the Deployment to 9 replicas, with no commit.',
    before: scaleByHand,
    dryRun: false,
    actions: ['update'],
  },
  {
    title: 'Update and prune',
    story: 'A commit changes the image and removes a file.',
    before: endTheSale,
    dryRun: false,
    actions: ['delete', 'update'],
  },
  { title: 'Rest', story: 'With nothing to do, nothing is written.', dryRun: false, actions: [] },
];

/** With `--dry-run` it ends after the preview. */
export async function tour(cli: Cli, session: Session, repository: string): Promise<void> {
  const paint = painter(cli.colour);
  const stops = cli.dryRun ? STOPS.slice(0, 1) : STOPS;
  for (const [index, { title, story, before, dryRun, actions }] of stops.entries()) {
    cli.signal.throwIfAborted();
    const heading = paint('bold', `${index + 1}. ${title}`);
    cli.print(`\n${heading}\n${story}\n\n${paint('cyan', `$ trueup ${dryRun ? '--dry-run ' : ''}sync`)}`);
    await before?.(session, repository);
    const outcome = await runPass(session, await openCatalog(session), { dryRun, signal: cli.signal });
    await cli.report(outcome);
    cli.signal.throwIfAborted();
    const done = new Set(outcome.apps.flatMap(({ changes }) => changes.map(({ action }) => action)));
    if (!outcome.ok || [...done].sort().join() !== actions.join()) {
      throw new TrueupError('demo', `the step "${title}" did not go as it should`);
    }
  }
}
