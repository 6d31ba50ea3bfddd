// The release that is to be promoted: what an app runs now, once it has proved itself.

import type { App, AppSource } from '../../model/app.js';
import { ANY_APP } from '../../model/mentions.js';
import type { AppOutcome, PinnedRevision } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import { duration } from '../../report/words.js';
import { soakEnd } from '../../sync/soak.js';
import { readMembers, readStatus } from '../../sync/status.js';
import type { ActionContext } from '../context.js';
import { requireRendered } from '../repository/objects.js';
import { checkWantsLive, staysLive } from '../search/proposal.js';
import { imagesIn, type Running } from './match.js';

export interface Release {
  /** `APP@CLUSTER`. */
  name: string;
  source: AppSource;
  /** As it was delivered, which may be behind git. */
  app: App;
  images: Running[];
}

/** The revision that runs, if it is healthy. */
function healthyRevision(
  name: string,
  { state, health, healthReason, reason, errors, revisions }: AppOutcome,
): PinnedRevision {
  const refusal = (why: string): TrueupError =>
    new TrueupError('not-healthy', `${name} ${why}, so nothing was promoted`);
  if (state === 'failed' || errors.length > 0) throw refusal(`has failed (${errors[0]?.message ?? reason})`);
  if (!revisions?.delivered) throw refusal('has never been synced');
  if (health !== 'healthy') throw refusal(`is not healthy (${healthReason ?? reason ?? health})`);
  return revisions.delivered;
}

async function checkSoaked({ session }: ActionContext, source: AppSource, name: string, soakMs: number): Promise<void> {
  const { store } = await session.connection(source.cluster);
  const [stored, entries, client] = await Promise.all([
    store.fetch(source.name),
    readMembers(session, source),
    session.clientFor(source),
  ]);
  const end = await soakEnd(stored?.record, entries, client, soakMs);
  if (end !== undefined && end <= Date.now()) return;
  const left =
    end === undefined
      ? 'the soak starts when "trueup status" or the daemon sees it healthy'
      : `${duration(end - Date.now())} is left`;
  throw new TrueupError(
    'not-soaked',
    `${name} has not been healthy for ${duration(soakMs)} yet, so nothing was promoted: ${left}`,
  );
}

/** Rejects unless the app is healthy now, runs the images that it was given, and has soaked. */
export async function provenRelease(
  context: ActionContext,
  source: AppSource,
  soakMs: number,
  dryRun: boolean,
): Promise<Release> {
  const { session, catalog } = context;
  const name = `${source.name}@${source.cluster}`;
  const recordHealth = dryRun ? undefined : { log: session.log };
  const status = await readStatus(session, { apps: [source.name], clusters: [source.cluster], recordHealth });
  const [outcome] = status.apps;
  if (!outcome)
    throw new TrueupError('not-healthy', `${name} cannot be read: ${status.errors[0]?.message}`, undefined, [ANY_APP]);
  const { revision, pins } = healthyRevision(name, outcome);
  const app = requireRendered(await catalog.load(source, { ref: revision, pins }));
  const images = imagesIn(app);
  // After a hand edit, or a sync that has begun since, the health that was seen is that of other images.
  const [differs] = await checkWantsLive(
    context,
    source,
    images.filter(({ object }) => staysLive(object)),
    'runs another image',
  );
  if (differs)
    throw new TrueupError(
      'not-healthy',
      `${name} does not run what was delivered to it, so nothing was promoted: ${differs.message}`,
    );
  if (soakMs > 0) await checkSoaked(context, source, name, soakMs);
  return { name, source, app, images };
}
