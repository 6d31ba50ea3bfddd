import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ActionName } from '../../../../config/daemon-sign-in.js';
import type { AppRef } from '../../../../model/app.js';
import { capitalized, count } from '../../../../report/words.js';
import type { ActionReport } from '../../../actions/wire.js';
import type { Overview } from '../../wire.js';
import { endpoint } from '../address.js';
import { ChangeList, Diff } from '../changes.js';
import { Commit, Empty, Notice, ProblemNotice, type Tone } from '../parts.js';
import { useRemote } from '../remote.js';
import { type Answer, usePlan } from './plan.js';

/** What a button asks for. */
export interface Wish {
  action: ActionName;
  app: AppRef;
  to?: string;
  from?: AppRef;
}

export const LABELS: Record<ActionName, string> = {
  sync: 'Sync now',
  approve: 'Approve',
  suspend: 'Suspend',
  resume: 'Resume',
  rollback: 'Roll back',
  promote: 'Promote',
};

const VERDICTS: Record<ActionReport['result'], [Tone, string]> = {
  planned: ['busy', 'Plan'],
  'nothing-to-do': ['plain', 'Nothing to do'],
  refused: ['bad', 'Cannot be done'],
  done: ['good', 'Done'],
  incomplete: ['bad', 'Not finished'],
};

interface Choices {
  hold: boolean;
  skipHooks: boolean;
  reason: string;
  length: string;
  fromApp: string;
  fromCluster: string;
}

const placesHold = (action: ActionName, { hold }: Choices): boolean =>
  action === 'suspend' || (action === 'rollback' && hold);

/** Undefined while something is still to be filled in. */
function bodyOf({ action, app, to }: Wish, choices: Choices): object | undefined {
  const { hold, skipHooks, reason, length } = choices;
  const terms = placesHold(action, choices) && { reason: reason.trim() || undefined, for: length.trim() || undefined };
  const body = { app: app.name, cluster: app.cluster, ...terms };
  if (action === 'rollback') return { ...body, to, hold, skipHooks };
  if (action !== 'promote') return body;
  const from = { app: choices.fromApp.trim(), cluster: choices.fromCluster.trim() };
  return from.app && from.cluster ? { ...body, from } : undefined;
}

interface FieldsProps {
  action: ActionName;
  choices: Choices;
  choose(changed: Partial<Choices>): void;
}

/** For the two fields of a promotion: the apps that fit what is typed, and the clusters of the one that it names. */
function Suggestions({ typed }: { typed: string }): VNode {
  const { value } = useRemote<Overview>(endpoint('overview', { q: typed, by: 'team', show: 'synced' }));
  const rows = value?.groups.flatMap((group) => group.rows) ?? [];
  const list = (id: keyof Choices, names: string[]): VNode => (
    <datalist id={id}>
      {[...new Set(names)].map((name) => (
        <option key={name} value={name} />
      ))}
    </datalist>
  );
  return (
    <>
      {list(
        'fromApp',
        rows.map(({ name }) => name),
      )}
      {list(
        'fromCluster',
        rows.filter(({ name }) => name === typed).map(({ cluster }) => cluster),
      )}
    </>
  );
}

function Fields({ action, choices, choose }: FieldsProps): VNode {
  const text = (key: 'reason' | 'length' | 'fromApp' | 'fromCluster', label: string, hint?: string): VNode => (
    <label class="field">
      {label}
      <input
        type="text"
        value={choices[key]}
        placeholder={hint}
        list={key}
        autocomplete="off"
        spellcheck={key === 'reason'}
        autocapitalize="off"
        onInput={({ currentTarget }) => choose({ [key]: currentTarget.value })}
      />
    </label>
  );
  const box = (key: 'hold' | 'skipHooks', label: string): VNode => (
    <label class="choice">
      <input
        type="checkbox"
        checked={choices[key]}
        onChange={({ currentTarget }) => choose({ [key]: currentTarget.checked })}
      />
      {label}
    </label>
  );
  return (
    <>
      {action === 'rollback' && box('hold', 'Pin it on the cluster, and leave git as it is')}
      {action === 'rollback' && box('skipHooks', 'Run no hook, such as a migration')}
      {placesHold(action, choices) && text('reason', 'Reason', 'For whoever finds it')}
      {placesHold(action, choices) && text('length', 'Ends after', 'Such as 2h, or empty for never')}
      {action === 'promote' && text('fromApp', 'From app')}
      {action === 'promote' && text('fromCluster', 'On cluster')}
      {action === 'promote' && <Suggestions typed={choices.fromApp} />}
    </>
  );
}

function Report({ report }: { report: ActionReport }): VNode {
  const { result, summary, notes, files, outcome } = report;
  const [tone, label] = VERDICTS[result];
  const problems = (kind: 'errors' | 'warnings'): VNode[] =>
    [...report[kind], ...(outcome?.[kind] ?? [])].map((problem) => (
      <ProblemNotice key={problem.message} tone={kind === 'errors' ? 'bad' : 'warn'} problem={problem} />
    ));
  return (
    <>
      <Notice tone={tone} label={label}>
        <b>{summary}</b>
        {notes.map((note) => (
          <div key={note}>{note}</div>
        ))}
      </Notice>
      {problems('errors')}
      {problems('warnings')}
      {files.length > 0 && (
        <section class="card">
          <h2>
            In git<small>{count(files.length, 'file')}</small>
          </h2>
          {files.map(({ path, change, diff }) => (
            <details key={path} open={!!diff}>
              <summary>
                <b>{path}</b>
                <span class="aside">{change}</span>
              </summary>
              {diff ? <Diff diff={diff} /> : <p>Its text is not shown, since it may hold a secret.</p>}
            </details>
          ))}
        </section>
      )}
      {outcome && outcome.changes.length > 0 && (
        <section class="card">
          <h2>
            On the cluster
            <small>
              {count(outcome.changes.length, 'change')} at <Commit id={outcome.revision} />
            </small>
          </h2>
          <ChangeList changes={outcome.changes} app={outcome} />
        </section>
      )}
    </>
  );
}

function Shown({ answer: { report, error, moved, unknown } }: { answer: Answer }): VNode {
  return (
    <>
      {moved && (
        <Notice tone="warn" label="The plan has moved">
          Nothing was done, because git or the cluster changed. This is the plan now.
        </Notice>
      )}
      {error && (
        <Notice tone="bad" label={unknown ? 'Outcome unknown' : 'Cannot be done'}>
          {capitalized(error)}
          {unknown && <div>The app's history shows whether it was done.</div>}
        </Notice>
      )}
      {report && <Report report={report} />}
    </>
  );
}

export function ActionDialog({ wish, onClose }: { wish: Wish; onClose(): void }): VNode {
  const { action, app, from } = wish;
  const dialog = useRef<HTMLDialogElement>(null);
  const [choices, setChoices] = useState<Choices>({
    hold: true,
    skipHooks: false,
    reason: '',
    length: '',
    fromApp: from?.name ?? '',
    fromCluster: from?.cluster ?? app.cluster,
  });
  const { phase, answer, confirm, planAgain } = usePlan(action, bodyOf(wish, choices));
  const isRunning = phase === 'running';
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      class="action"
      aria-labelledby="action-title"
      onClose={onClose}
      onCancel={(event) => isRunning && event.preventDefault()}
    >
      <h2 id="action-title">
        {LABELS[action]}
        <small>{`${app.name} on ${app.cluster}`}</small>
      </h2>
      <div class="stack body">
        <fieldset disabled={isRunning} hidden={phase === 'ended'}>
          <Fields action={action} choices={choices} choose={(changed) => setChoices({ ...choices, ...changed })} />
        </fieldset>
        <div class="stack" aria-live="polite">
          {phase === 'waiting' && <Empty>Name the app whose healthy release this one should get.</Empty>}
          {phase === 'planning' && <Empty>Planning…</Empty>}
          {answer && <Shown key={`${answer.report?.result} ${answer.report?.plan}`} answer={answer} />}
        </div>
      </div>
      <div class="buttons">
        {answer?.error && (
          <button type="button" class="button" onClick={planAgain}>
            Plan again
          </button>
        )}
        <button type="button" class="button" disabled={isRunning} onClick={() => dialog.current?.close()}>
          {phase === 'ended' ? 'Close' : 'Cancel'}
        </button>
        {phase !== 'ended' && (
          <button
            type="button"
            class={`button ${action === 'rollback' ? 'danger' : 'primary'}`}
            disabled={phase !== 'planned' || !answer?.report?.plan}
            // The second half of a double click must not confirm a plan that has just been replaced.
            onClick={({ detail }) => detail < 2 && confirm()}
          >
            {isRunning ? 'Working…' : LABELS[action]}
          </button>
        )}
      </div>
    </dialog>
  );
}
