import { redactAll } from '../log/secrets.js';
import type { Outcome } from '../model/outcome.js';
import { problemOf, TrueupError, UsageError } from '../model/problem.js';
import { jsonReport } from '../report/json.js';
import { markdownFailure } from '../report/markdown.js';
import { painter } from '../report/paint.js';
import { problemText } from '../report/text.js';
import { EXIT } from './command.js';
import type { GlobalFlags } from './flags.js';
import type { Terminal } from './terminal.js';

/** Says why a command ended early, with no stack trace, and gives the exit status. */
export function reportFailure(
  error: unknown,
  { dryRun, output }: Pick<GlobalFlags, 'dryRun' | 'output'>,
  terminal: Terminal,
): number {
  const { message, ...rest } = problemOf(error);
  const problem = { ...rest, message: redactAll(message) };
  // A script gets its one document. People get the reason even when stdout goes to a file.
  const asDocument = output !== 'text' && !terminal.printed();
  if (asDocument) {
    const outcome: Outcome = { version: 1, dryRun, ok: false, errors: [problem], apps: [] };
    terminal.out(`${output === 'json' ? jsonReport(outcome) : markdownFailure(problem)}\n`);
  }
  const hint =
    error instanceof TrueupError ? '' : '\nThis was not expected. "--log-level debug" shows where it happened.';
  terminal.err(`${painter(terminal.colour.err)('red', 'error:')} ${problemText(problem)}${hint}\n`);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}
