import { groupBy } from '../model/memo.js';
import type { Action, AppOutcome, Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import type { Finding } from '../model/rehearsal.js';
import { describe } from '../model/resource.js';
import { appNames, errorsAcross } from './errors.js';
import { ACTIONS } from './fate.js';
import { clusterNames, isQuiet, type Section, sectionsOf, share } from './group.js';
import { bytes, COMMENT_BYTES, firstLines } from './markdown-budget.js';
import { type Entry, foldedDiffs } from './markdown-diffs.js';
import { cell, code } from './markup.js';
import { inputLines } from './pins.js';
import { sharedFindings, verdictDetails, verdictWords } from './rehearsal.js';
import { safeLine, safeName } from './safe.js';
import { type ReportOptions, remarksOf, stateOf, summaryOf } from './summary.js';
import { capitalized, count, figure, shortCommit } from './words.js';

const LONGEST_MESSAGE = 1000;
const MOST_SINGLE_ITEMS = 500;

// Kept back from each part for the lines that say what later parts had to leave out.
const RESERVE = 600;

const inApp = (app: string, clusters: string[]): string => `${code(safeName(app))} on ${code(clusterNames(clusters))}`;

function message(text: string): string {
  const line = [...safeLine(text)];
  return code(line.length > LONGEST_MESSAGE ? `${line.slice(0, LONGEST_MESSAGE).join('')}…` : line.join(''));
}

function problemItem({ source, changedAt, message: text }: Problem): string {
  const change = changedAt ? ` (the change is at ${code(safeName(changedAt))})` : '';
  return `${source ? `${code(safeName(source))}: ` : ''}${message(text)}${change}`;
}

function findingItems(findings: Finding[] = []): string[] {
  return sharedFindings(findings).map(({ finding, clusters }) => {
    const where = [safeName(finding.app ?? ''), clusterNames(clusters)].filter(Boolean).map(code).join(' on ');
    return `- ${where && `${where}: `}${problemItem(finding)}`;
  });
}

function tableLines(sections: Section[], { dryRun }: Outcome, offline?: boolean): string[] {
  const used = ACTIONS.filter((action) =>
    sections.some(({ changes }) => changes.some(({ first }) => first.action === action)),
  );
  const amounts = ({ changes, unchanged }: AppOutcome): string[] =>
    [...used.map((action) => changes.filter((change) => change.action === action).length), unchanged].map((n) =>
      n ? figure(n) : '',
    );
  const row = (app: AppOutcome): string[] => [
    code(safeName(shortCommit(app.revision))),
    ...(offline ? [] : [stateOf(app, dryRun)]),
    ...amounts(app),
  ];
  const names = ['App', 'Cluster', 'Commit', ...(offline ? [] : ['State'])];
  const figures = [...used.map(capitalized), 'Unchanged'];
  const rows = sections.flatMap(({ name, apps }) =>
    share(
      apps,
      (app) => [row(app)],
      (cells) => cells,
    ).map(({ first, clusters }) => [code(safeName(name)), code(clusterNames(clusters)), ...first]),
  );
  if (!rows.length) return [];
  return [[...names, ...figures], [...names.map(() => '---'), ...figures.map(() => '--:')], ...rows].map(
    (cells) => `| ${cells.map(cell).join(' | ')} |`,
  );
}

/** Objects under their app, a line each; when they are many, a line for each kind and namespace. */
function objectItems(entries: Entry[]): string[] {
  const headingOf = ({ app, clusters, first }: Entry): string =>
    `- ${capitalized(first.verb)} in ${inApp(app, clusters)}:`;
  const itemsOf = (list: Entry[]): string[] => {
    if (entries.length <= MOST_SINGLE_ITEMS) return list.map(({ first }) => code(safeName(describe(first))));
    const kindOf = ({ first }: Entry): string =>
      code(safeName(first.kind)) + (first.namespace ? ` in ${code(safeName(first.namespace))}` : '');
    return [...groupBy(list, kindOf)].map(
      ([kind, alike]) => `${kind}: ${code(alike.map(({ first }) => safeName(first.name)).join(' '))}`,
    );
  };
  return [...groupBy(entries, headingOf)].flatMap(([heading, list]) => [
    heading,
    ...itemsOf(list).map((item) => `  - ${item}`),
  ]);
}

function warningItems({ name, apps, warnings }: Section): string[] {
  return [
    ...share(apps, (app) => [...remarksOf(app), ...inputLines(app)], String).map(
      ({ first, clusters }) => `- ${inApp(name, clusters)}: ${message(first)}`,
    ),
    ...warnings.map(({ first, clusters }) => `- ${inApp(name, clusters)}: ${problemItem(first)}`),
  ];
}

/** For a command that ended with no outcome, and so cannot say what was or was not applied. */
export function markdownFailure(problem: Problem): string {
  return `### trueup: failed\n\n${problemItem(problem)}`;
}

/** For a pull request. To fit in a comment it shortens diffs, then other lists, and never the list of deletes. */
export function markdownReport(outcome: Outcome, options: ReportOptions & { taken?: number } = {}): string {
  const sections = sectionsOf(
    outcome.apps.filter((app) => !isQuiet(app)),
    { ...options, dryRun: outcome.dryRun },
  );
  const judged = outcome.dryRun && !options.offline;
  const entries = sections.flatMap(({ name, changes }) =>
    changes.map((change): Entry => ({ ...change, app: name, doubted: judged && change.first.fate !== 'doomed' })),
  );
  const doing = (action: Action): Entry[] => entries.filter(({ first }) => first.action === action);
  const unjudged = entries.filter(({ first, doubted }) => doubted && first.verified === 'none');
  const errorItems = [
    ...outcome.errors.map((error) => `- ${problemItem(error)}`),
    ...errorsAcross(sections).map(
      (error) => `- ${inApp(appNames(error), error.clusters)}: ${problemItem(error.problem)}`,
    ),
  ];

  const kind = options.offline ? 'diff' : outcome.dryRun ? 'plan' : 'sync';
  const quiet = outcome.apps.filter(isQuiet).length;
  const summary = [...summaryOf(outcome, options), ...(quiet ? [`${count(quiet, 'app')} with nothing to do.`] : [])];
  const { rehearsal } = outcome;
  const title = rehearsal
    ? `### trueup: ${verdictWords(rehearsal)}\n\n${[verdictDetails(outcome, rehearsal), ...summary].join(' ')}`
    : `### trueup ${kind}${outcome.ok ? '' : ': failed'}\n\n${summary.join(' ')}`;

  let room = COMMENT_BYTES - (options.taken ?? 0) - bytes(title);
  /** Takes at most a fraction of the room that is left. */
  const part = (heading: string, lines: string[], fraction: number | 'whole', least = 0): string => {
    if (!lines.length) return '';
    const fitting = fraction === 'whole' ? lines.length : firstLines(lines, (room - RESERVE) * fraction).kept.length;
    const kept = fitting < least ? [] : lines.slice(0, fitting);
    const rest = kept.length < lines.length ? `_${count(lines.length - kept.length, 'more line')} did not fit._` : '';
    const text = [heading && `#### ${heading}`, kept.join('\n'), rest].filter(Boolean).join('\n\n');
    room -= bytes(text) + 2;
    return text;
  };
  // In the order of their claim to the room.
  const deletes = part('Deletes', objectItems(doing('delete')), 'whole');
  const replaces = part('Replaces (deleted, then created again)', objectItems(doing('replace')), 0.8);
  const errors = part('Errors', errorItems, 0.4);
  const table = part('', tableLines(sections, outcome, options.offline), 0.3, 3);
  const unverified = part('Not verified (the server could not judge these yet)', objectItems(unjudged), 0.3);
  const notJudged = part('Not judged', findingItems(rehearsal?.unjudged), 0.3);
  const baseFaults = part('Faults that the base has too', findingItems(rehearsal?.baseFaults), 0.2);
  const warnings = part('Warnings', sections.flatMap(warningItems), 0.2);
  const riskiestFirst = [...new Set([...doing('delete'), ...doing('replace'), ...unjudged, ...entries])];
  const diffs = entries.length ? ['#### Changes', ...foldedDiffs(riskiestFirst, room - 16)] : [];
  const lists = [deletes, replaces, unverified, notJudged, baseFaults, warnings];
  return [title, ...(rehearsal ? [errors, table] : [table, errors]), ...lists, ...diffs].filter(Boolean).join('\n\n');
}
