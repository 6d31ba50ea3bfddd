// Errors and warnings in the forms that a forge shows beside the changed lines.
import { hash } from 'node:crypto';
import { groupBy } from '../model/memo.js';
import type { Outcome } from '../model/outcome.js';
import type { Problem } from '../model/problem.js';
import { clusterNames } from './group.js';
import { safeName, safeText } from './safe.js';

interface Annotation {
  level: 'error' | 'warning';
  code: string;
  title: string;
  message: string;
  file?: string;
  line?: number;
}

/** Errors first, since a forge shows only so many. One that several clusters have is given once. */
function annotationsOf({ errors, apps }: Outcome): Annotation[] {
  const of = (level: Annotation['level'], problems: Problem[], app?: string, cluster?: string) =>
    problems.map((problem) => ({ level, problem, app, cluster }));
  const all = [
    ...of('error', errors),
    ...apps.flatMap((app) => of('error', app.errors, app.name, app.cluster)),
    ...apps.flatMap((app) => of('warning', app.warnings, app.name, app.cluster)),
  ];
  return [...groupBy(all, ({ level, problem, app }) => JSON.stringify([level, problem, app])).values()].flatMap(
    (group) =>
      group.slice(0, 1).map(({ level, app, problem: { code, message, source, changedAt } }) => {
        const [, file, line] = /^(.+?)(?::(\d+))?(?::\d+)?$/s.exec(changedAt ?? source ?? '') ?? [];
        const clusters = clusterNames(group.flatMap(({ cluster }) => cluster ?? []));
        return {
          level,
          code,
          title: app ? `${safeName(app)} on ${clusters}` : 'trueup',
          message: safeText(changedAt && source ? `${source}: ${message}` : message),
          file: file && safeName(file),
          line: line ? Number(line) : undefined,
        };
      }),
  );
}

/** GitHub's workflow commands, a line each. No text from git can end one or start another. */
export function githubAnnotations(outcome: Outcome): string[] {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  return annotationsOf(outcome).map(({ level, title, message, file, line }) => {
    const properties = Object.entries({ file, line, title }).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${escaped(String(value), /[%\r\n:,]/g)}`,
    );
    return `::${level} ${properties.join(',')}::${escaped(message, /[%\r\n]/g)}`;
  });
}

/** GitLab's Code Quality report. Each entry must name a file, so an error with none is put on the root. */
export function codeQualityReport(outcome: Outcome): object[] {
  return annotationsOf(outcome).map(({ level, code, title, message, file = '.', line = 1 }) => ({
    description: `${title}: ${message}`,
    check_name: code,
    fingerprint: hash('sha256', JSON.stringify([title, file, message])),
    severity: level === 'error' ? 'blocker' : 'minor',
    location: { path: file, lines: { begin: line } },
  }));
}
