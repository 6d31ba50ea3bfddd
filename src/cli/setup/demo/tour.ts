import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Action } from '../../../model/outcome.js';
import { TrueupError } from '../../../model/problem.js';
import { painter } from '../../../report/paint.js';
import { NO_CONTROLLER_MANAGER } from '../../../sandbox/index.js';
import { openCatalog } from '../../../sync/catalog.js';
import { runPass } from '../../../sync/pass.js';
import type { Session } from '../../../sync/session.js';
import type { Cli } from '../../command.js';
import { showRollback, showStuckPod } from './bad-release.js';
import { commitAndPush, setTag } from './repository.js';

interface Stop {
  title: string;
  story: string;
  before?(session: Session, repository: string): Promise<void>;
  command: string;
  /** Does what the command does. The tour fails unless it went as the story says. */
  run(cli: Cli, session: Session, repository: string): Promise<boolean>;
}

/** A sync that must take these actions and no other. */
function sync(actions: Action[], { dryRun = false, wait = false } = {}): Pick<Stop, 'command' | 'run'> {
  return {
    command: [dryRun && '--dry-run', 'sync', wait && '--wait'].filter(Boolean).join(' '),
    async run(cli, session) {
      const outcome = await runPass(session, await openCatalog(session), { dryRun, wait, signal: cli.signal });
      await cli.report(outcome);
      const done = new Set(outcome.apps.flatMap(({ changes }) => changes.map(({ action }) => action)));
      return outcome.ok && [...done].sort().join() === actions.join();
    },
  };
}

async function scaleByHand(session: Session): Promise<void> {
  const client = await session.client('sandbox');
  const target = { type: (await client.discover()).lookup('deployment'), namespace: 'shop', name: 'web' };
  await client.send({ verb: 'merge-patch', target, manager: 'kubectl-edit', body: { spec: { replicas: 9 } } });
}

async function endTheSale(_: Session, repository: string): Promise<void> {
  await setTag(join(repository, 'shop/web.yaml'), '1.1');
  await rm(join(repository, 'shop/spring-sale.yaml'));
  await commitAndPush(repository, 'Ship 1.1 and end the spring sale');
}

async function shipACrash(_: Session, repository: string): Promise<void> {
  await setTag(join(repository, 'shop/web.yaml'), '1.2-crash');
  await commitAndPush(repository, 'Ship 1.2');
}

const BAD_RELEASE: Stop[] = [
  {
    title: 'A bad release',
    story:
      'The next image crashes. The controllers are real; the kubelet is simulated, and goes by the word in the tag.',
    before: shipACrash,
    ...sync(['update']),
  },
  { title: 'Ask why', story: 'The rollout is stuck.', command: 'status shop', run: showStuckPod },
  {
    title: 'Roll back',
    story: 'A new commit restores the last healthy revision.',
    command: 'rollback shop --wait',
    run: showRollback,
  },
];

function stopsOf(controllers: boolean): Stop[] {
  return [
    {
      title: 'Preview',
      story: 'The cluster is empty. Git holds a namespace, a CRD, and objects that need them.',
      ...sync(['create'], { dryRun: true }),
    },
    { title: 'Apply', story: 'The same plan, sent for real.', ...sync(['create']) },
    {
      title: 'Repair a hand edit',
      story: 'Someone scales the Deployment to 9 replicas, with no commit.',
      before: scaleByHand,
      ...sync(['update']),
    },
    {
      title: 'Update and prune',
      story: 'A commit changes the image and removes a file.',
      before: endTheSale,
      ...sync(['delete', 'update'], { wait: controllers }),
    },
    ...(controllers ? BAD_RELEASE : []),
    { title: 'Rest', story: 'With nothing to do, nothing is written.', ...sync([]) },
  ];
}

/** With `--dry-run` it ends after the preview. */
export async function tour(cli: Cli, session: Session, repository: string, controllers: boolean): Promise<void> {
  const paint = painter(cli.colour);
  const stops = stopsOf(controllers).slice(0, cli.dryRun ? 1 : undefined);
  for (const [index, { title, story, before, command, run }] of stops.entries()) {
    cli.signal.throwIfAborted();
    cli.print(`\n${paint('bold', `${index + 1}. ${title}`)}\n${story}\n\n${paint('cyan', `$ trueup ${command}`)}`);
    await before?.(session, repository);
    const wentWell = await run(cli, session, repository);
    cli.signal.throwIfAborted();
    if (!wentWell) throw new TrueupError('demo', `the step "${title}" did not go as it should`);
  }
  if (!controllers && !cli.dryRun)
    cli.print(`\nA bad release and its rollback were left out: ${NO_CONTROLLER_MANAGER}`);
}
