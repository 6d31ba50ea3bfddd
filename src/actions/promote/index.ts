import { posix } from 'node:path';
import { type AppSource, appKey } from '../../model/app.js';
import { TrueupError, UsageError } from '../../model/problem.js';
import { shortCommit } from '../../report/words.js';
import type { Catalog } from '../../sync/catalog.js';
import type { Session } from '../../sync/session.js';
import { type Actor, openContext } from '../context.js';
import { checkEditRequest, editInGit } from '../edit/index.js';
import type { EditBase, EditReport, EditRequest, Proposal } from '../edit/types.js';
import { requireRendered } from '../repository/objects.js';
import { Draft } from '../search/draft.js';
import { Search } from '../search/index.js';
import { proposalFor } from '../search/proposal.js';
import { currentText, describeWant } from '../search/wants.js';
import { chartMismatch, chartsInCommon, setChartVersion } from './chart-version.js';
import { matchImages } from './match.js';
import { provenRelease, type Release } from './release.js';

interface PromoteRequest extends Omit<EditRequest, 'app' | 'clusters' | 'all'> {
  /** Each is `APP` or `APP@CLUSTER`. */
  from: string;
  to: string;
  /** Take only the tags and digests, where each app pulls from a repository of its own. */
  keepRepository?: boolean;
}

const MOST_NAMED = 3;

function appNamed(catalog: Catalog, text: string): AppSource {
  const [, app, cluster] = /^([^@]+)(?:@([^@]+))?$/.exec(text) ?? [];
  if (!app) throw new UsageError('usage', `name an app as APP or APP@CLUSTER, not "${text}"`);
  const found = catalog.pick({ apps: [app], clusters: cluster ? [cluster] : [] });
  if (found.length === 1) return found[0] as AppSource;
  throw new UsageError('many-clusters', `name one of ${found.map((each) => `${app}@${each.cluster}`).join(', ')}`);
}

/** Gives one app the images and chart versions that are healthy in another, by one commit. It then syncs, and reads them back. */
export async function promote(session: Session, actor: Actor, asked: PromoteRequest): Promise<EditReport> {
  const context = await openContext(session, asked.signal);
  const [from, to] = [appNamed(context.catalog, asked.from), appNamed(context.catalog, asked.to)];
  if (appKey(from) === appKey(to)) throw new UsageError('usage', 'FROM and TO are the same app on the same cluster');
  const request = { ...asked, app: to.name, clusters: [to.cluster], action: { action: 'promote' } };
  checkEditRequest(request);
  const soakMs = Math.max(from.policy.soakMs ?? 0, to.policy.soakMs ?? 0);
  const release = await provenRelease(context, from, soakMs, asked.dryRun);
  return editInGit(session, actor, request, (base) => proposePromotion(base, release, asked.keepRepository));
}

/** The chart goes first: a new version may bring the images with it, and may name its values differently. */
async function proposePromotion(base: EditBase, release: Release, keepRepository?: boolean): Promise<Proposal> {
  const source = base.sources[0] as AppSource;
  const target = `${source.name}@${source.cluster}`;
  const before = requireRendered(await base.catalog.load(source, { ref: base.tree.commit }));
  const search = new Search(base, source);
  const charts = chartsInCommon(release.app, before);
  let trial = { draft: new Draft(base.tree), app: before };
  for (const chart of charts) trial = await setChartVersion(search, trial, chart);
  const { wants, warnings } = matchImages(release.images, trial.app, release.name, keepRepository);
  if (charts.length === 0 && wants.every(({ isKept }) => isKept))
    throw new TrueupError(
      'nothing-in-common',
      `${release.name} and ${target} have no image and no fetched chart in common`,
    );
  const mismatch = (app: typeof before): string | undefined =>
    charts.map((chart) => chartMismatch(app, chart)).find(Boolean);
  const proposal = await proposalFor(base, [{ source, before, wants, start: { ...trial, search, mismatch } }]);

  const newCharts = charts
    .filter((chart) => chartMismatch(before, chart))
    .map(({ name, release }) => `${posix.basename(name)} ${release.version}`);
  const newImages = wants.filter((want) => want.to !== currentText(want));
  const names = [...newCharts, ...new Set(newImages.map(({ to }) => to))];
  const what =
    names.slice(0, MOST_NAMED).join(', ') + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '');
  const { revision } = release.app;
  return {
    ...proposal,
    subject: `Promote ${what ? `${what} from ` : ''}${release.name} to ${target}`,
    body: [
      `This release is healthy in ${release.name}, at commit ${revision}.`,
      ...newCharts.map((chart) => `- the chart ${chart}`),
      ...newImages.map((want) => `- ${describeWant(want)}: ${currentText(want)} to ${want.to}`),
    ].join('\n'),
    from: { app: release.source.name, cluster: release.source.cluster, revision },
    why: `${release.name} is healthy at ${shortCommit(revision)}.`,
    warnings,
  };
}
