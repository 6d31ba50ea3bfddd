import { groupBy, remember } from '../../model/memo.js';
import { fitsPattern } from '../../model/wildcard.js';
import type { Viewer } from '../http/viewer.js';
import { statusFor, visibleRecords } from '../status.js';
import type { AppRecord, AppStore } from '../store.js';
import { isAtRest, pageOf, type Ranked, ranked, remarkOf, someOf, worstFirst } from './row.js';
import type { Counts, Overview } from './wire.js';

const GROUPS_A_PAGE = 20;
const ROWS_A_PAGE = 100;
const FEWEST_ROWS_A_GROUP = 5;

function countsOf(apps: Ranked[]): Counts {
  const counts: Counts = {};
  for (const { standing } of apps) counts[standing] = (counts[standing] ?? 0) + 1;
  return counts;
}

function grouper(by: string | null, store: AppStore, viewer: Viewer): (record: AppRecord) => string {
  if (by === 'team') {
    const teams = Object.entries(store.info().teams ?? {}).map(([team, patterns]) => ({
      team,
      tests: patterns.map(fitsPattern),
    }));
    const known = new Map<string, string>();
    const teamOf = (name: string): string =>
      teams.find(({ tests }) => tests.some((fits) => fits(name)))?.team ?? 'No team';
    return ({ outcome: { name } }) => remember(known, name, () => teamOf(name));
  }
  if (by !== 'parent') return ({ outcome }) => outcome.cluster;
  return ({ outcome }) => {
    const { parent, origin } = store.definition(outcome) ?? {};
    return (parent ? viewer.canSee(parent) && parent.name : origin?.set) || 'No parent';
  };
}

/** Most apps have no remark, and to make each one's status would take longer than all else. */
function hasRemark(record: AppRecord, store: AppStore): boolean {
  const { reason, holds, errors, warnings, changes } = record.outcome;
  return !!(reason || holds || errors.length || warnings.length || changes.length) || !isAtRest(record, store);
}

/** Every word must occur in the app's name, cluster, state or remark, or begin its commit. */
function searcher(text: string, store: AppStore, viewer: Viewer): (record: AppRecord) => boolean {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  return (record) => {
    if (words.length === 0) return true;
    const status = hasRemark(record, store) ? statusFor(record, store, viewer) : undefined;
    const { name, cluster, state, revision } = status ?? record.outcome;
    const said = [name, cluster, state, status ? remarkOf(status) : ''];
    return words.every((word) => revision.startsWith(word) || said.some((part) => part.toLowerCase().includes(word)));
  };
}

/** Filters, counts, groups and pages the fleet, so that what is sent stays small however many apps there are. */
export function overviewOf(store: AppStore, viewer: Viewer, query: URLSearchParams): Overview {
  const [cluster, show, chosen] = ['cluster', 'show', 'group'].map((key) => query.get(key));
  const visible = visibleRecords(store, viewer);
  const groupOf = grouper(query.get('by'), store, viewer);
  const found = visible
    .filter((record) => (!cluster || record.outcome.cluster === cluster) && (!chosen || groupOf(record) === chosen))
    .filter(searcher(query.get('q') ?? '', store, viewer))
    .map((record) => ranked(record, store));
  const shown = show ? found.filter(({ standing }) => standing === show) : found;
  const grouped = groupBy(shown, ({ record }) => groupOf(record));
  const groups = worstFirst([...grouped].map(([name, apps]) => ({ name, apps })));

  const isOne = groups.length === 1;
  const { start, ...paging } = isOne
    ? pageOf(query, shown.length, ROWS_A_PAGE)
    : pageOf(query, groups.length, GROUPS_A_PAGE);
  const listed = isOne ? groups : groups.slice(start, start + GROUPS_A_PAGE);
  const most = Math.max(FEWEST_ROWS_A_GROUP, Math.floor(ROWS_A_PAGE / listed.length));
  return {
    ...paging,
    pagesApps: isOne,
    counts: countsOf(found),
    clusters: [...new Set(visible.map(({ outcome }) => outcome.cluster))].sort(),
    groups: listed.map(({ name, apps }) => ({
      name,
      counts: countsOf(apps),
      ...someOf(apps, store, viewer, most, isOne ? start : 0),
    })),
  };
}
