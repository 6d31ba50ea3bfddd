import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Action, AppOutcome, Change } from '../../../model/outcome.js';
import { describe } from '../../../model/resource.js';
import { fateOf, VERIFIED, verbOf } from '../../../report/fate.js';
import { capitalized, series } from '../../../report/words.js';
import { Age, Badge, type Tone } from './parts.js';

const ACTION_TONE: Record<Action, Tone> = {
  create: 'good',
  update: 'warn',
  adopt: 'busy',
  replace: 'bad',
  restart: 'warn',
  hook: 'busy',
  delete: 'bad',
};

/** Between two commits nothing is planned or done, so the words are of difference. */
const DIFFERENCES: Partial<Record<Action, string>> = { create: 'Added', update: 'Changed', delete: 'Removed' };

const LINE_CLASS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

const OPEN_UP_TO = 8;

type Timed = Change & { time?: string };

export function Diff({ diff }: { diff: string }): VNode {
  const lines = diff.replace(/\n$/, '').split('\n');
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <pre class="diff" tabIndex={0}>
      <code>
        {lines.map((line, index) => (
          <span key={index} class={LINE_CLASS[line.charAt(0)]}>{`${line}\n`}</span>
        ))}
      </code>
    </pre>
  );
}

function ChangeFold({ change, app, opens }: { change: Timed; app?: AppOutcome; opens: boolean }): VNode {
  const { action, cause, driftedBy = [], verified, notes = [], error, diff, time, applied } = change;
  const [open, setOpen] = useState(opens);
  // Only a real run says whether a change was applied, and one that is held back may yet be.
  const isPlanned = applied === undefined || (!applied && app?.state !== 'failed');
  const fate = app && fateOf(change, app, isPlanned);
  const drift = driftedBy.length ? `drift by ${series(driftedBy)}` : cause === 'drift' && 'drift';
  const isUnverified = app && !applied && !error && verified !== 'server';
  const remarks = [...(isUnverified ? [`${capitalized(VERIFIED[verified])}.`] : []), ...notes];
  return (
    <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-step>
        <Badge tone={error ? 'bad' : fate === 'skipped' ? 'plain' : ACTION_TONE[action]}>
          {fate ? capitalized(verbOf(action, fate).replace(/,$/, '')) : DIFFERENCES[action]}
        </Badge>
        <b>{describe(change)}</b>
        {drift && <span class="mark held">{drift}</span>}
        <span class="aside">{time ? <Age time={time} /> : change.source && <code>{change.source}</code>}</span>
      </summary>
      {error && <p class="error">{error.message}</p>}
      {remarks.map((remark) => (
        <p key={remark}>{remark}</p>
      ))}
      {diff ? open && <Diff diff={diff} /> : !error && !remarks.length && <p>No field differs.</p>}
    </details>
  );
}

/** Without `app`, the changes are the difference between two renderings. */
export function ChangeList({ changes, app }: { changes: Timed[]; app?: AppOutcome }): VNode {
  return (
    <>
      {changes.map((change) => (
        <ChangeFold
          key={[change.action, describe(change), change.time].join(' ')}
          change={change}
          app={app}
          opens={changes.length <= OPEN_UP_TO || !!change.error}
        />
      ))}
    </>
  );
}
