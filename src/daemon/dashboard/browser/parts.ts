import type { AppState, Health } from '../../../model/outcome.js';
import type { Problem } from '../../../model/problem.js';
import { capitalized, relativeTime, shortCommit } from '../../../report/words.js';
import type { Row } from '../wire.js';
import { type Child, h } from './dom.js';

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'held' | 'plain';

const TONES: Record<AppState | Health, Tone> = {
  synced: 'good',
  'out-of-sync': 'warn',
  failed: 'bad',
  blocked: 'warn',
  'awaiting-approval': 'warn',
  suspended: 'held',
  orphaned: 'held',
  healthy: 'good',
  progressing: 'busy',
  paused: 'held',
  unknown: 'plain',
};

export function badge(tone: Tone, text: string): HTMLElement {
  return h('span', { class: `badge ${tone}` }, text);
}

export function stateBadge({ state, phase }: Pick<Row, 'state' | 'phase'>): HTMLElement {
  return phase ? badge('busy', capitalized(phase)) : badge(TONES[state], capitalized(state.replaceAll('-', ' ')));
}

export function healthMark(health: Health): HTMLElement {
  return h('span', { class: `mark ${TONES[health]}` }, health === 'failed' ? 'Unhealthy' : capitalized(health));
}

export function commit(revision: string): Child {
  return revision ? h('code', { title: revision }, shortCommit(revision)) : none();
}

export function none(): HTMLElement {
  return h('span', { class: 'muted' }, '–');
}

/** `tellTimes` gives it its text. */
export function age(time: string | undefined): HTMLElement {
  return time ? h('time', { datetime: time, title: time }) : none();
}

export function tellTimes(now: number): void {
  for (const element of document.querySelectorAll('time')) {
    const text = relativeTime(element.dateTime, Math.max(now, Date.parse(element.dateTime)));
    if (element.textContent !== text) element.textContent = text;
  }
}

export function notice(tone: Tone, label: string, ...content: Child[]): HTMLElement {
  return h('div', { class: `notice ${tone}` }, h('strong', {}, label), h('div', {}, content));
}

export function problemNotice(tone: 'bad' | 'warn', { message, source }: Problem): HTMLElement {
  const place = source && !message.includes(source) && h('code', { class: 'place' }, source);
  return notice(tone, tone === 'bad' ? 'Error' : 'Warning', message, place);
}

export function empty(...content: Child[]): HTMLElement {
  return h('p', { class: 'empty' }, content);
}

export function tableHead(names: string[]): HTMLElement {
  return h(
    'thead',
    {},
    h(
      'tr',
      {},
      names.map((name) => h('th', { scope: 'col' }, name)),
    ),
  );
}
