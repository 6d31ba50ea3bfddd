import type { Action } from '../model/outcome.js';
import { describe } from '../model/resource.js';
import { driftOf, type Fate, VERBS, VERIFIED } from './fate.js';
import { contextNote, type FatedChange, type Shared, sourceOf } from './group.js';
import type { Paint, Style } from './paint.js';
import { safeLine, safeName, safeText } from './safe.js';

const ACTION_STYLE: Record<Action, Style> = {
  create: 'green',
  update: 'yellow',
  adopt: 'cyan',
  replace: 'red',
  restart: 'yellow',
  hook: 'cyan',
  delete: 'red',
};

const LINE_STYLE: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

const FAILURES: Fate[] = ['doomed', 'failed', 'soured'];

/** A unified diff, safe to print and coloured. */
export function diffLines(diff: string, paint: Paint): string[] {
  if (!diff) return [];
  return safeText(diff)
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => paint(LINE_STYLE[line.charAt(0)], line));
}

/** A heading, and below it whatever there is to add. `where` is empty when the app's heading says it. */
export function changeLines(
  shared: Shared<FatedChange>,
  { where, dryRun, offline, paint }: { where: string; dryRun: boolean; offline?: boolean; paint: Paint },
): string[] {
  const { action, fate, verb, verified, notes = [] } = shared.first;
  const [sign, style]: [string, Style] = FAILURES.includes(fate)
    ? ['!', 'red']
    : fate === 'skipped'
      ? ['.', 'dim']
      : [VERBS[action].sign, ACTION_STYLE[action]];
  const subject = `${paint(style, `${sign} ${verb}`)} ${paint('bold', safeName(describe(shared.first)))}`;
  const heading = `${subject}${where}  ${paint('dim', sourceOf(shared))}`.trimEnd();

  // After the fact, the whole text of each new object would bury what went wrong.
  const diff = dryRun || !['create', 'delete', 'hook'].includes(action) ? diffLines(shared.first.diff, paint) : [];
  const doubted = dryRun && !offline && fate !== 'doomed' && verified !== 'server';
  const remarks = [
    paint('magenta', driftOf(shared.first) ?? ''),
    doubted ? paint(verified === 'none' ? 'yellow' : 'dim', VERIFIED[verified]) : '',
    ...notes.map((note) => `note: ${safeLine(note)}`),
    diff.length ? paint('dim', contextNote(shared) ?? '') : '',
  ];
  return [heading, ...[...remarks.filter(Boolean), ...diff].map((line) => `    ${line}`)];
}
