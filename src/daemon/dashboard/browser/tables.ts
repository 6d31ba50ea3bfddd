import type { HistoryEntry } from '../../../model/outcome.js';
import { fetchedLabels } from '../../../model/pin.js';
import { describe } from '../../../model/resource.js';
import { count } from '../../../report/words.js';
import type { AppMember, AppRecord } from '../../store.js';
import { type Child, h } from './dom.js';
import { age, badge, commit, empty, healthMark, none, tableHead } from './parts.js';

function table(kind: string, head: string[], rows: Child[][]): HTMLElement {
  const body = h(
    'tbody',
    {},
    rows.map((cells) =>
      h(
        'tr',
        {},
        cells.map((cell) => h('td', {}, cell)),
      ),
    ),
  );
  return h('section', { class: 'card' }, h('table', { class: kind }, tableHead(head), body));
}

export function resourcesPanel(members: AppMember[], { outcome }: AppRecord): Child {
  if (!members.length) return empty('This app has nothing on the cluster.');
  const pending = new Map(
    outcome.changes.filter((change) => !change.applied).map((change) => [describe(change), change]),
  );
  const calm = (member: AppMember): number =>
    Number((member.health ?? 'healthy') === 'healthy' && !pending.has(describe(member)));
  const sorted = members.toSorted((a, b) => calm(a) - calm(b) || describe(a).localeCompare(describe(b)));
  const rows = sorted.map((member): Child[] => {
    const change = pending.get(describe(member));
    return [
      h('span', { title: member.apiVersion }, member.kind),
      [
        member.namespace && h('span', { class: 'muted' }, `${member.namespace}/`),
        h('b', {}, member.name),
        change && [' ', badge('warn', change.cause === 'drift' ? 'Drifted' : `To ${change.action}`)],
        member.reason && h('small', {}, member.reason),
      ],
      member.health ? healthMark(member.health) : none(),
      member.source ? h('code', { class: 'muted' }, member.source) : none(),
    ];
  });
  return table('resources', ['Kind', 'Name', 'Health', 'File'], rows);
}

export function historyPanel(entries: HistoryEntry[]): Child {
  if (!entries.length) return empty('No sync has changed anything or failed yet.');
  const rows = entries
    .toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time))
    .map(({ time, ok, revision, pins, by, counts, changes, error }): Child[] => {
      const unlisted = Object.values(counts).reduce((sum, amount) => sum + amount, 0) - changes.length;
      return [
        age(time),
        ok ? badge('good', 'Synced') : badge('bad', 'Failed'),
        [commit(revision), fetchedLabels(pins).map((label) => h('div', {}, h('small', {}, label)))],
        by,
        [
          error && h('div', { class: 'error' }, error),
          changes.map((change) => h('div', {}, change)),
          unlisted > 0 && h('small', {}, `and ${count(unlisted, 'more change')}`),
        ],
      ];
    });
  return table('history', ['When', 'Result', 'Commit', 'By', 'Changes'], rows);
}
