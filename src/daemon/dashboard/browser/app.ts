import { type AppRef, appKey } from '../../../model/app.js';
import type { HistoryEntry } from '../../../model/outcome.js';
import { fetchedLabels } from '../../../model/pin.js';
import { holdOf, reasonOf } from '../../../report/summary.js';
import { capitalized, figure } from '../../../report/words.js';
import type { AppMember, AppRecord } from '../../store.js';
import { HEARTBEAT_MS } from '../wire.js';
import { type Address, endpoint, hrefOf } from './address.js';
import { changesPanel, driftPanel, type Folds } from './changes.js';
import { type Child, fill, h } from './dom.js';
import { standingOf } from './filters.js';
import type { Live } from './live.js';
import { age, commit, empty, healthMark, notice, problemNotice, stateBadge } from './parts.js';
import { type Loaded, remote } from './remote.js';
import type { Screen } from './screen.js';
import { historyPanel, resourcesPanel } from './tables.js';

const TABS = ['changes', 'resources', 'drift', 'history'] as const;

function facts({ outcome, phase, checkedAt }: AppRecord): Child {
  const entries: [string, Child][] = [
    ['State', stateBadge({ state: outcome.state, phase })],
    ['Health', healthMark(outcome.health)],
    ['Commit', commit(outcome.revision)],
    ...fetchedLabels(outcome.pins).map((label): [string, Child] => ['Input', label]),
    ['Last sync', age(outcome.lastSync)],
    ['Last checked', age(checkedAt)],
    ['Integration', outcome.integration],
  ];
  return h(
    'dl',
    { class: 'card facts' },
    entries.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))),
  );
}

function notices({ outcome }: AppRecord): Child {
  const { errors, warnings, holds = [] } = outcome;
  const reason = reasonOf(outcome);
  const { tone = 'plain', label = '' } = standingOf(outcome) ?? {};
  return [
    errors.map((error) => problemNotice('bad', error)),
    reason && notice(tone, label, reason),
    holds.map((hold) => notice('held', 'Held', capitalized(holdOf(hold)))),
    warnings.map((warning) => problemNotice('warn', warning)),
  ];
}

function whenLoaded<T>({ value, error }: Loaded<T>, panel: (value: T) => Child): Child {
  return [error && notice('bad', 'Could not load', error), value ? panel(value) : !error && empty('Loading…')];
}

export function appScreen(app: AppRef, live: Live, changed: () => void): Screen {
  const here = { app: app.name, cluster: app.cluster };
  const record = remote<AppRecord>(endpoint('app', here), changed);
  const members = remote<AppMember[]>(endpoint('resources', here), changed);
  const history = remote<HistoryEntry[]>(endpoint('history', here), changed);
  const folds: Folds = new Map();
  const siblings = h('nav', { class: 'chips', 'aria-label': 'This app on each cluster' });
  const summary = h('div', { class: 'stack' });
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'About this app' });
  const panel = h('div', { class: 'stack' });
  let version = 0;
  let seen: unknown;
  let drawn = '';

  function draw(address: Address): void {
    const row = live.rows.get(appKey(app));
    const others = [...live.rows.values()].filter(({ name }) => name === app.name);
    const links = others.map((other) => {
      const link = {
        href: hrefOf({ ...address, cluster: other.cluster }),
        'aria-current': other === row && 'page',
        'data-key': `on ${other.cluster}`,
      };
      const standing = standingOf(other);
      return h('a', { ...link, class: `chip ${standing?.tone}`, title: standing?.label }, other.cluster);
    });
    fill(siblings, others.some((other) => other !== row) && links);
    if (!row) {
      drawn = '';
      for (const part of [tabs, panel]) fill(part);
      fill(summary, empty('This daemon has no such app. ', h('a', { href: hrefOf({}) }, 'Show all apps')));
      return;
    }
    if (row !== seen) [seen, version] = [row, version + 1];
    // A pass that changes nothing sends no event, yet moves "last checked" and may find objects in other health.
    const stamp = `${version} ${Math.floor(live.heardAt / HEARTBEAT_MS)}`;
    const loaded = record(stamp);
    fill(
      summary,
      whenLoaded(loaded, (value) => [facts(value), notices(value)]),
    );
    if (loaded.value) drawTab(loaded.value, TABS.find((tab) => tab === address.tab) ?? 'changes', stamp);
  }

  function drawTab(value: AppRecord, tab: (typeof TABS)[number], stamp: string): void {
    const amounts = {
      changes: value.outcome.changes.filter((change) => !change.applied).length,
      drift: value.drift.length,
      resources: 0,
      history: 0,
    };
    fill(
      tabs,
      TABS.map((name) => {
        const link = { href: hrefOf({ ...here, tab: name }), 'aria-current': name === tab && 'page', 'data-key': name };
        return h('a', link, capitalized(name), amounts[name] > 0 && [' ', h('b', {}, figure(amounts[name]))]);
      }),
    );
    const listed = tab === 'resources' ? members(stamp) : tab === 'history' ? history(stamp) : undefined;
    // Redrawing the same thing would take away the reader's selection.
    const content = JSON.stringify([tab, listed, { ...value, checkedAt: '' }]);
    if (content === drawn) return;
    drawn = content;
    if (tab === 'resources')
      fill(
        panel,
        whenLoaded(members(stamp), (list) => resourcesPanel(list, value)),
      );
    else if (tab === 'history') fill(panel, whenLoaded(history(stamp), historyPanel));
    else fill(panel, (tab === 'drift' ? driftPanel : changesPanel)(value, folds));
  }

  const crumbs = h(
    'nav',
    { class: 'crumbs', 'aria-label': 'Breadcrumb' },
    h('a', { href: hrefOf({}) }, 'Apps'),
    ' / ',
    h('a', { href: hrefOf({ cluster: app.cluster }) }, app.cluster),
  );
  const top = h('div', { class: 'tools' }, h('div', {}, crumbs, h('h1', { tabindex: '-1' }, app.name)), siblings);
  return {
    title: `${app.name} on ${app.cluster}`,
    element: h('div', { class: 'stack' }, top, summary, tabs, panel),
    draw,
  };
}
