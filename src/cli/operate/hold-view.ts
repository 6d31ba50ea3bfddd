import type { HoldReport, PlacedHold } from '../../actions/suspend.js';
import { describe } from '../../model/resource.js';
import { safeLine, safeName } from '../../report/safe.js';
import { holdTerms } from '../../report/summary.js';
import { relativeTime } from '../../report/words.js';
import { type Cli, EXIT, type View } from '../command.js';
import { problemLines } from './problems.js';

type Verb = 'suspend' | 'resume';

function holdLine(verb: Verb, hold: PlacedHold, dryRun: boolean): string {
  const { app, object, cluster, until, reason } = hold;
  const what = safeName(`${object ? `${describe(object)} of ` : ''}${app ?? 'every app'} on ${cluster}`);
  if (verb === 'resume') return `${dryRun ? 'Would resume' : 'Resumed'} ${what} (was ${holdTerms(hold)})`;
  const ends = until ? `ending ${relativeTime(until)}` : 'until it is resumed';
  return `${dryRun ? 'Would suspend' : 'Suspended'} ${what}, ${ends}${reason ? `: ${safeLine(reason)}` : ''}`;
}

export function holdView({ dryRun }: Cli, verb: Verb, { holds, errors }: HoldReport): View {
  const quiet = errors.length > 0 || dryRun || verb === 'suspend';
  const closing =
    holds.length + errors.length === 0 ? ['Nothing was suspended.'] : quiet ? [] : ['The next sync applies git again.'];
  return {
    json: { dryRun, ok: errors.length === 0, errors, holds },
    text: (colour) =>
      [...holds.map((hold) => holdLine(verb, hold, dryRun)), ...closing, ...problemLines('error', errors, colour)].join(
        '\n',
      ),
  };
}

export function showHolds(cli: Cli, verb: Verb, report: HoldReport): number {
  cli.show(holdView(cli, verb, report));
  return report.errors.length > 0 ? EXIT.failed : EXIT.done;
}
