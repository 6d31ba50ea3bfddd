import { appHistory, type ListedAction, type SyncEntry, workloadHistory } from '../../actions/history.js';
import type { ObjectName } from '../../actions/object-name.js';
import { fetchedLabels } from '../../model/pin.js';
import { safeLine } from '../../report/safe.js';
import { type Cell, table } from '../../report/table.js';
import { shortCommit } from '../../report/words.js';
import type { Session } from '../../sync/session.js';
import { type Cli, type CommandSpec, EXIT, type View } from '../command.js';
import { withSession } from '../session.js';
import { namespaceFlag, objectFrom } from './flags.js';

const NAMED_CHANGES = 3;

function rowOf({ cluster, time, revision, pins, by, ok, counts, changes, error }: SyncEntry): Cell[] {
  const named = changes.slice(0, NAMED_CHANGES);
  const more = Object.values(counts).reduce((sum, amount) => sum + amount, 0) - named.length;
  const what = [error, named.join(', ') + (more > 0 ? ` and ${more} more` : ''), fetchedLabels(pins).join(', ')]
    .filter(Boolean)
    .join('; ');
  const result: Cell = ok ? { text: 'ok', style: 'green' } : { text: 'failed', style: 'red' };
  return [time.replace(/\.\d+/, ''), cluster, shortCommit(revision) || '-', by, result, safeLine(what)];
}

function actionRow({ cluster, time, revision = '', action, by, summary }: ListedAction): Cell[] {
  return [time.replace(/\.\d+/, ''), cluster, shortCommit(revision) || '-', safeLine(by), action, safeLine(summary)];
}

async function syncsView(session: Session, { clusters }: Cli, app: string): Promise<View> {
  const { history, actions } = await appHistory(session, { app, clusters });
  const rows = [...history, ...actions]
    .sort((a, b) => b.time.localeCompare(a.time))
    .map((entry) => ('action' in entry ? actionRow(entry) : rowOf(entry)));
  const head = ['time', 'cluster', 'commit', 'by', 'result', 'changes'];
  return {
    json: { app, history, actions },
    text: (colour) => (rows.length > 0 ? table(head, rows, colour) : 'No sync has changed this app yet.'),
  };
}

async function revisionsView(
  session: Session,
  { clusters, signal }: Cli,
  app: string,
  object: ObjectName,
): Promise<View> {
  const list = await workloadHistory(session, { app, clusters, signal, object });
  const rows = list.revisions.map(({ number, commit, time, author, images, subject, current, live }) => [
    String(number),
    shortCommit(commit),
    time,
    author,
    safeLine(images.join(', ')),
    [current && 'git', live && 'cluster'].filter(Boolean).join(', '),
    safeLine(subject),
  ]);
  const head = ['revision', 'commit', 'time', 'author', 'images', 'now in', 'subject'];
  return { json: { app, ...list }, text: (colour) => table(head, rows, colour) };
}

export default {
  define(command) {
    namespaceFlag(command)
      .argument('<app>', 'the app')
      .argument('[kind/name]', 'list the pod templates that this workload has had in git');
  },
  examples: ['trueup history shop', 'trueup history shop rollouts/web'],
  async run(cli, command) {
    const [app = '', name] = command.args;
    const object = objectFrom(command, name);
    return withSession(cli, await cli.settings(), async (session) => {
      cli.show(await (object ? revisionsView(session, cli, app, object) : syncsView(session, cli, app)));
      return EXIT.done;
    });
  },
} satisfies CommandSpec;
