import type { CommitStatusSettings } from '../../config/daemon-reports.js';
import { groupBy } from '../../model/memo.js';
import { shortCommit } from '../../report/words.js';
import type { AppRecord, AppStore, DaemonInfo } from '../store.js';
import type { Status } from './forge.js';
import { followsItsRef, verdictOf } from './verdict.js';

/** The apps of one cluster that follow one ref share one status, which keeps a thousand apps within the rate limits. */
function contextOf({ instance, shard }: DaemonInfo, { outcome, ref }: AppRecord): string {
  const parts = ['trueup', ...(instance === 'default' ? [] : [instance]), `${outcome.cluster}${ref ? `@${ref}` : ''}`];
  return [...parts, ...(shard.count > 1 ? [`shard-${shard.id}`] : [])].join('/');
}

function linkOf({ targetUrl }: CommitStatusSettings, cluster: string): string | undefined {
  if (!targetUrl) return undefined;
  const url = new URL(targetUrl);
  url.searchParams.set('cluster', cluster);
  return url.href;
}

/** Each call gives the statuses that have become true since the call before. */
export function trackStatuses(store: AppStore, target: CommitStatusSettings): () => Status[] {
  /** For each context: the commits that its apps are at, oldest first, and its latest status. */
  const known = new Map<string, { commits: string[]; status: Status }>();

  function advance(context: string, records: AppRecord[], awaitedOn: (cluster: string) => number): Status[] {
    const before = known.get(context);
    const present = new Set(records.filter(followsItsRef).map(({ outcome }) => outcome.revision));
    const commits = [...new Set([...(before?.commits ?? []), ...present])].filter((commit) => present.has(commit));
    // Only the newest is judged: as failing apps move on, an older commit would come to look good.
    const commit = commits.at(-1);
    const cluster = records[0]?.outcome.cluster;
    if (!commit || !cluster) return [];
    const last = before?.status;
    const awaited = awaitedOn(cluster);
    // A fetch that fails later does not undo a sync.
    const incomplete = store.info().errors.length > 0 && !(last?.commit === commit && last.state === 'success');
    const status = {
      ...verdictOf(records, commit, { awaited, incomplete }),
      commit,
      context,
      link: linkOf(target, cluster),
    };
    known.set(context, { commits, status });
    if (last?.commit === commit)
      return last.state === status.state && last.description === status.description ? [] : [status];
    if (last?.state !== 'pending') return [status];
    return [{ ...last, state: 'superseded', description: `superseded by ${shortCommit(commit)}` }, status];
  }

  return () => {
    const info = store.info();
    const led = new Set(info.clusters.filter(({ leading }) => leading).map(({ name }) => name));
    const ours = store
      .list()
      .filter(
        ({ source, outcome }) => source === target.source && outcome.state !== 'orphaned' && led.has(outcome.cluster),
      );
    const groups = groupBy(ours, (record) => contextOf(info, record));
    for (const context of known.keys()) if (!groups.has(context)) known.delete(context);
    const firsts = store.awaitingFirstSync().filter(({ source }) => source === target.source);
    const awaited = groupBy(firsts, ({ cluster }) => cluster);
    const awaitedOn = (cluster: string): number => awaited.get(cluster)?.length ?? 0;
    return [...groups].flatMap(([context, records]) => advance(context, records, awaitedOn));
  };
}
