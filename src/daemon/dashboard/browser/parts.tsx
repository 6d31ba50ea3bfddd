import type { ComponentChildren, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { AppState, Health } from '../../../model/outcome.js';
import type { Problem } from '../../../model/problem.js';
import { capitalized, figure, relativeTime, shortCommit } from '../../../report/words.js';
import type { Standing } from '../standings.js';
import type { Paging, Row } from '../wire.js';
import { type Address, go, hrefOf } from './address.js';
import { LiveContext, useTicks } from './live.js';
import type { Loaded } from './remote.js';

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'held' | 'plain';

export interface Parent {
  children?: ComponentChildren;
}

export const TONES: Record<AppState | Health | Standing, Tone> = {
  synced: 'good',
  'out-of-sync': 'warn',
  failed: 'bad',
  unhealthy: 'bad',
  blocked: 'warn',
  'awaiting-approval': 'warn',
  suspended: 'held',
  orphaned: 'held',
  healthy: 'good',
  progressing: 'busy',
  paused: 'held',
  unknown: 'plain',
};

export function labelOf(word: string): string {
  return capitalized(word.replaceAll('-', ' '));
}

export function Badge({ tone, children }: { tone: Tone } & Parent): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StateBadge({ app: { state, phase, staleSince } }: { app: Row }): VNode {
  if (staleSince) return <Badge tone="plain">Unknown</Badge>;
  // Each scheduled pass may render and plan, and that must not hide a failure.
  const isBusy = phase && phase !== 'rendering' && phase !== 'planning' && state !== 'failed';
  return isBusy ? <Badge tone="busy">{labelOf(phase)}</Badge> : <Badge tone={TONES[state]}>{labelOf(state)}</Badge>;
}

export function HealthMark({ health }: { health: Health }): VNode {
  return <span class={`mark ${TONES[health]}`}>{health === 'failed' ? 'Unhealthy' : labelOf(health)}</span>;
}

export function None(): VNode {
  return <span class="muted">–</span>;
}

export function Commit({ id }: { id?: string }): VNode {
  return id ? <code title={id}>{shortCommit(id)}</code> : <None />;
}

/** What runs, and what is to follow it. A synced app runs what git has, although a commit that changed nothing is not recorded. */
export function Version({ app: { state, revision, wanted, delivered } }: { app: Row }): VNode {
  if (state === 'synced' || !wanted || wanted === delivered)
    return <Commit id={state === 'synced' ? revision : (delivered ?? revision)} />;
  return (
    <span class="version">
      <Commit id={delivered} /> <span class="muted">→</span> <Commit id={wanted} />
    </span>
  );
}

/** A time that lies ahead reads as "just now" unless it is meant to, since clocks differ. */
export function Age({ time, ahead }: { time?: string; ahead?: boolean }): VNode {
  const now = Date.now() + useContext(LiveContext).skew;
  useTicks(1000);
  if (!time) return <None />;
  return (
    <time dateTime={time} title={time}>
      {relativeTime(time, ahead ? now : Math.max(now, Date.parse(time)))}
    </time>
  );
}

export function Notice({ tone, label, children }: { tone: Tone; label: string } & Parent): VNode {
  return (
    <div class={`notice ${tone}`}>
      <strong>{label}</strong>
      <div>{children}</div>
    </div>
  );
}

export function ProblemNotice({
  tone,
  problem,
}: {
  tone: 'bad' | 'warn';
  problem: Problem & { since?: string };
}): VNode {
  const { message, source, since } = problem;
  return (
    <Notice tone={tone} label={tone === 'bad' ? 'Error' : 'Warning'}>
      {message}
      {source && !message.includes(source) && <code class="place">{source}</code>}
      {since && (
        <small class="place">
          Began <Age time={since} />
        </small>
      )}
    </Notice>
  );
}

export function Empty({ children }: Parent): VNode {
  return <p class="empty">{children}</p>;
}

export function TableHead({ names }: { names: string[] }): VNode {
  return (
    <thead>
      <tr>
        {names.map((name) => (
          <th key={name} scope="col">
            {name}
          </th>
        ))}
      </tr>
    </thead>
  );
}

/** The page as a whole says when the daemon has gone, so that is not repeated here. */
export function WhenLoaded<T>({
  loaded,
  children,
}: {
  loaded: Loaded<T>;
  children(value: T): ComponentChildren;
}): VNode {
  const { value, error } = loaded;
  const isLost = useContext(LiveContext).connection === 'lost';
  return (
    <>
      {error && !isLost && (
        <Notice tone="bad" label="Could not load">
          {error}
        </Notice>
      )}
      {value === undefined ? !error && <Empty>Loading…</Empty> : children(value)}
    </>
  );
}

export function Search({ address, label }: { address: Address; label: string }): VNode {
  return (
    <input
      type="search"
      placeholder={label}
      aria-label={label}
      data-key="search"
      data-step
      spellcheck={false}
      autocapitalize="off"
      value={address.q ?? ''}
      onInput={({ currentTarget }) =>
        go(hrefOf({ ...address, q: currentTarget.value, page: undefined }), 'replaceState')
      }
    />
  );
}

export function Pager({ page, pages, address }: Paging & { address: Address }): VNode | null {
  const link = (to: number, text: string): VNode =>
    to < 1 || to > pages ? (
      <span class="button muted">{text}</span>
    ) : (
      <a class="button" href={hrefOf({ ...address, page: to > 1 ? `${to}` : undefined })}>
        {text}
      </a>
    );
  if (pages < 2) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {link(page - 1, 'Previous')}
      <span class="muted">{`Page ${figure(page)} of ${figure(pages)}`}</span>
      {link(page + 1, 'Next')}
    </nav>
  );
}
