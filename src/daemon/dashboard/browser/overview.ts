import { appKey } from '../../../model/app.js';
import { count, figure } from '../../../report/words.js';
import type { Row } from '../wire.js';
import { type Address, currentAddress, hrefOf } from './address.js';
import { type Child, fill, h, place } from './dom.js';
import { rankOf, STANDINGS, searcher, standingOf } from './filters.js';
import type { Live } from './live.js';
import { age, commit, empty, healthMark, stateBadge, tableHead } from './parts.js';
import type { Screen } from './screen.js';

const byName = new Intl.Collator('en', { numeric: true }).compare;

function rowElement(row: Row): HTMLElement {
  const link = { href: hrefOf({ app: row.name, cluster: row.cluster }), 'data-key': appKey(row), 'data-step': true };
  return h(
    'tr',
    {},
    h('th', { scope: 'row' }, h('a', link, row.name), row.remark && h('small', {}, row.remark)),
    h('td', {}, stateBadge(row)),
    h('td', {}, healthMark(row.health)),
    h('td', {}, commit(row.revision)),
    h('td', {}, age(row.lastSync)),
  );
}

function chips(rows: Row[], address: Address): Child {
  const chip = (id: string | undefined, label: string, tone: string, amount: number): Child => {
    const chosen = id === address.show;
    const link = { href: hrefOf({ ...address, show: id }), class: `chip ${tone}`, 'data-key': `show ${id}` };
    return (
      (amount > 0 || chosen || !id) &&
      h('a', { ...link, 'aria-current': chosen && 'true' }, h('b', {}, figure(amount)), ' ', label)
    );
  };
  const ranks = rows.map(rankOf);
  return [
    chip(undefined, 'All', 'plain', rows.length),
    STANDINGS.map(({ id, label, tone }, rank) => chip(id, label, tone, ranks.filter((each) => each === rank).length)),
  ];
}

/** One cluster's card. Rows are built once, which keeps a thousand of them quick to filter. */
function clusterCard(name: string): (rows: Row[], standby: boolean) => HTMLElement {
  const built = new WeakMap<Row, HTMLElement>();
  const heading = h('h2');
  const body = h('tbody');
  const table = h('table', { class: 'apps' }, tableHead(['App', 'State', 'Health', 'Commit', 'Last sync']), body);
  const card = h('section', { class: 'card', 'aria-label': name }, heading, table);
  return (rows, standby) => {
    fill(heading, name, h('small', {}, count(rows.length, 'app'), standby && ' · this replica is on standby'));
    const sorted = rows.toSorted((a, b) => rankOf(a) - rankOf(b) || byName(a.name, b.name));
    for (const row of sorted) if (!built.has(row)) built.set(row, rowElement(row));
    place(
      body,
      sorted.flatMap((row) => built.get(row) ?? []),
    );
    return card;
  };
}

export function overview(live: Live, refine: (address: Address) => void): Screen {
  const search = h('input', {
    type: 'search',
    placeholder: 'Filter apps',
    'aria-label': 'Filter apps',
    'data-key': 'search',
    'data-step': true,
    spellcheck: 'false',
    autocapitalize: 'off',
  });
  const picker = h('select', { 'aria-label': 'Cluster' });
  const counts = h('nav', { class: 'chips', 'aria-label': 'States' });
  const list = h('div', { class: 'stack' });
  const cards = new Map<string, ReturnType<typeof clusterCard>>();
  search.oninput = () => refine({ ...currentAddress(), q: search.value });
  picker.onchange = () => refine({ ...currentAddress(), cluster: picker.value });

  function draw(address: Address): void {
    const all = [...live.rows.values()];
    const clusters = [
      ...new Set([...all.map((row) => row.cluster), ...(address.cluster ? [address.cluster] : [])]),
    ].sort(byName);
    const found = all.filter(searcher(address));
    const shown = found.filter((row) => !address.show || standingOf(row)?.id === address.show);
    if (search.value !== (address.q ?? '')) search.value = address.q ?? '';
    fill(
      picker,
      h('option', { value: '' }, 'All clusters'),
      clusters.map((name) => h('option', { value: name }, name)),
    );
    picker.value = address.cluster ?? '';
    picker.hidden = clusters.length < 2 && !address.cluster;
    fill(counts, chips(found, address));
    const drawn = clusters.flatMap((name) => {
      const rows = shown.filter((row) => row.cluster === name);
      const card = cards.get(name) ?? clusterCard(name);
      cards.set(name, card);
      return rows.length
        ? card(rows, live.info?.clusters.some((each) => each.name === name && !each.leading) ?? false)
        : [];
    });
    if (drawn.length) place(list, drawn);
    else if (all.length) fill(list, empty('No app matches. ', h('a', { href: hrefOf({}) }, 'Show all apps')));
    else fill(list, empty('No apps yet. Each appears here after its first pass.'));
  }

  const tools = h('div', { class: 'tools' }, h('search', {}, search, picker), counts);
  return {
    title: 'Apps',
    element: h('div', { class: 'stack' }, h('h1', { class: 'unseen', tabindex: '-1' }, 'Apps'), tools, list),
    draw,
  };
}
