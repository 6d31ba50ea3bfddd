import type { EditReport, EditResult, FileDiff } from '../../actions/edit/types.js';
import { groupBy } from '../../model/memo.js';
import { type Paint, painter } from '../../report/paint.js';
import { safeLine, safeName } from '../../report/safe.js';
import { diffLines } from '../../report/text-change.js';
import { series, shortCommit } from '../../report/words.js';
import { type Cli, EXIT, type View } from '../command.js';
import { problemLines } from './problems.js';

function fileLines({ path, change, diff }: FileDiff, paint: Paint): string[] {
  return [
    `${paint('bold', safeName(path))} ${paint('dim', `(${change})`)}`,
    ...diffLines(diff, paint).map((line) => `    ${line}`),
  ];
}

/** What became of the commit or the hold. */
function headline({ result, subject, branch, commit, files, to }: EditReport, app: string): string {
  if (branch === undefined) {
    const verb = result === 'planned' || result === 'refused' ? 'Would hold' : 'Holding';
    return `${verb} ${app} at ${to?.commit.slice(0, 12)}; "trueup resume ${app}" lifts the hold`;
  }
  if (files.length === 0) return `Nothing to commit, as git has it already: ${subject}`;
  return commit ? `Pushed ${shortCommit(commit)} to ${branch}: ${subject}` : `Would push to ${branch}: ${subject}`;
}

const NOT_JUDGED = 'No server has judged this change: "trueup --dry-run sync --ref BRANCH" previews the pushed branch.';

const VERDICTS: Record<EditResult, string | undefined> = {
  planned: undefined,
  refused: 'Nothing was changed, because the sync would fail or have no effect.',
  pushed: `The cluster was not touched. ${NOT_JUDGED}`,
  'already-in-git': 'The cluster was not asked.',
  incomplete: 'NOT done: see the errors below. Once the cause is mended run "trueup sync", not this command again.',
  done: 'Done: read back from the cluster.',
  'already-there': 'Already there: read back from the cluster.',
};

function otherUseLines({ otherUses = [] }: EditReport): string[] {
  const clusters = new Set(otherUses.map(({ cluster }) => cluster));
  const byObject = groupBy(otherUses, ({ object, cluster }) =>
    clusters.size > 1 ? `${object} on ${cluster}` : object,
  );
  const lines = [...byObject].map(([object, uses]) =>
    safeLine(`${object}: ${uses.map(({ field }) => field).join(', ')}`),
  );
  return lines.length > 0 ? ['These use the same value, and change with it:', ...lines.map((line) => `  ${line}`)] : [];
}

function editView(report: EditReport, app: string, takesPlan: boolean): View {
  const { outcome: _, ...edit } = report;
  const { result, files, restarts, warnings } = report;
  const when = result === 'done' || result === 'incomplete' ? 'will restart' : 'will restart when this is applied';
  return {
    json: { edit },
    text(colour) {
      const paint = painter(colour);
      const verdict = result === 'planned' && !report.outcome ? NOT_JUDGED : VERDICTS[result];
      return [
        ...files.flatMap((file) => [...fileLines(file, paint), '']),
        safeLine(headline(report, app)),
        ...(report.why ? [safeLine(report.why)] : []),
        ...otherUseLines(report),
        ...(restarts.length > 0
          ? [
              safeName(
                `The pods of ${series(restarts)} ${when}: a running container's environment and image cannot change.`,
              ),
            ]
          : []),
        ...problemLines('warning', warnings, colour),
        ...(result === 'planned' && takesPlan
          ? [`To do exactly this and nothing else, run it with --plan ${report.plan}`]
          : []),
        ...(verdict ? [paint(result === 'refused' || result === 'incomplete' ? 'red' : 'bold', verdict)] : []),
      ].join('\n');
    },
  };
}

export async function showEdit(cli: Cli, report: EditReport, app: string, { takesPlan = false } = {}): Promise<number> {
  const view = editView(report, app, takesPlan);
  if (report.outcome) return cli.report(report.outcome, { preface: view });
  cli.show({ ...view, json: { dryRun: cli.dryRun, apps: [], ...view.json } });
  return EXIT.done;
}
