import type { AppOutcome, Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import type { Finding } from '../model/rehearsal.js';
import { appNames, errorsAcross, isWidespread } from './errors.js';
import { clusterNames, isQuiet, type Section, sectionsOf, share } from './group.js';
import { type Paint, painter, STATUS_STYLE } from './paint.js';
import { inputLines } from './pins.js';
import { sharedFindings, verdictDetails, verdictWords } from './rehearsal.js';
import { safeName, safeText } from './safe.js';
import { type ReportOptions, remarksOf, stateOf, summaryOf } from './summary.js';
import { changeLines } from './text-change.js';
import { count, shortCommit } from './words.js';

const MOST_QUIET_LINES = 5;

interface TextOptions extends ReportOptions {
  dryRun: boolean;
  paint: Paint;
}

/** `place: message`. Later lines are indented, so that a message cannot pass for a line of the report. */
export function problemText({ message, source, changedAt }: Problem): string {
  const place = source && !message.includes(source) ? `${safeName(source)}: ` : '';
  const change = changedAt ? ` (the change is at ${safeName(changedAt)})` : '';
  return `${place}${safeText(message).trimEnd().replaceAll('\n', '\n    ')}${change}`;
}

/** One heading for each set of clusters on which the app stands alike. */
function headingLines({ name, apps }: Section, { dryRun, offline, paint }: TextOptions): string[] {
  const standing = (app: AppOutcome): unknown => [
    app.revision,
    app.state,
    app.health,
    app.reason,
    app.holds,
    inputLines(app),
  ];
  return share(apps, (app) => [app], standing).flatMap(({ first: app, clusters }) => {
    const commit = app.revision && paint('dim', ` at ${safeName(shortCommit(app.revision))}`);
    const colour = STATUS_STYLE[app.state === 'synced' && app.health !== 'unknown' ? app.health : app.state];
    const state = offline ? '' : `: ${paint(colour, stateOf(app, dryRun))}`;
    return [
      `${paint('bold', safeName(name))} on ${clusterNames(clusters)}${commit}${state}`,
      ...remarksOf(app).map((line) => `  ${line}`),
      ...inputLines(app).map((line) => `  ${paint('dim', line)}`),
    ];
  });
}

function sectionLines(section: Section, style: TextOptions): string[] {
  const { apps, changes, warnings } = section;
  const where = (clusters: string[]): string => (clusters.length < apps.length ? ` on ${clusterNames(clusters)}` : '');
  const blocks = changes.map((change) => changeLines(change, { ...style, where: where(change.clusters) }));
  const spaced = blocks.flatMap((block, i) =>
    block.length > 3 || (blocks[i - 1]?.length ?? 0) > 3 ? ['', ...block] : block,
  );
  const warned = warnings.map(
    ({ first, clusters }) => `${style.paint('yellow', `warning${where(clusters)}:`)} ${problemText(first)}`,
  );
  const gap = warned.length && (blocks.at(-1)?.length ?? 0) > 3 ? [''] : [];
  return [...headingLines(section, style), ...[...spaced, ...gap, ...warned].map((line) => line && `  ${line}`)];
}

function quietLines(outcome: Outcome, style: TextOptions): string[] {
  const quiet = outcome.apps.filter(isQuiet);
  const lines = style.offline ? [] : sectionsOf(quiet, outcome).flatMap((section) => headingLines(section, style));
  if (lines.length <= MOST_QUIET_LINES) return lines;
  return [
    style.paint('green', `${count(quiet.length, quiet.length < outcome.apps.length ? 'other app' : 'app')} in sync.`),
  ];
}

function verdictLines(outcome: Outcome, paint: Paint): string[] {
  const { rehearsal, ok } = outcome;
  if (!rehearsal) return [];
  return [paint(ok ? 'green' : 'red', `Rehearsal: ${verdictWords(rehearsal)}.`), verdictDetails(outcome, rehearsal)];
}

function findingLines(label: string, findings: Finding[] = []): string[] {
  return sharedFindings(findings).map(({ finding, clusters }) => {
    const where = [safeName(finding.app ?? ''), clusterNames(clusters)].filter(Boolean).join(' on ');
    return `${label} ${where && `${where}: `}${problemText(finding)}`;
  });
}

/** For a terminal. Errors and the summary come last, where the eye lands after a long plan. */
export function textReport(outcome: Outcome, options: ReportOptions & { colour: boolean }): string {
  const paint = painter(options.colour);
  const style = { ...options, dryRun: outcome.dryRun, paint };
  const sections = sectionsOf(
    outcome.apps.filter((app) => !isQuiet(app)),
    style,
  );
  const shared = errorsAcross(sections);
  const errors = [
    ...outcome.errors.map(problemText),
    ...shared.map((error) => `${appNames(error)} on ${clusterNames(error.clusters)}: ${problemText(error.problem)}`),
  ].map((text) => `${paint('red', 'error:')} ${text}`);
  // A heading adds nothing for an app that only fell with many others.
  const fallen = new Set(shared.filter(isWidespread).flatMap(({ apps }) => apps));
  const bare = (app: AppOutcome): boolean =>
    app.state === 'failed' && !app.changes.length && !app.warnings.length && !remarksOf(app).length;
  const shown = sections.filter(({ name, apps }) => !(fallen.has(name) && apps.every(bare)));
  const summary = summaryOf(outcome, options).map((line) => paint(outcome.ok ? 'bold' : 'red', line));
  const findings = [
    ...findingLines(paint('yellow', 'not judged:'), outcome.rehearsal?.unjudged),
    ...findingLines(paint('yellow', 'in the base too:'), outcome.rehearsal?.baseFaults),
  ];
  const apps = shown.map((section) => sectionLines(section, style));
  return [verdictLines(outcome, paint), ...apps, quietLines(outcome, style), findings, errors, summary]
    .filter((lines) => lines.length)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
