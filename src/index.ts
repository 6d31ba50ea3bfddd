import { loadSettings } from './config/load.js';
import { silentLogger } from './log/logger.js';
import type { Outcome } from './model/outcome.js';
import { jsonReport } from './report/json.js';
import { openCatalog } from './sync/catalog.js';
import { runPass } from './sync/pass.js';
import { openSession, type Session } from './sync/session.js';
import { readStatus } from './sync/status.js';

export type { AppOutcome, Change, Outcome } from './model/outcome.js';
export { type Problem, TrueupError } from './model/problem.js';

export interface StatusOptions {
  /** The path of config.toml. */
  config: string;
  /** Default: all. */
  apps?: string[];
  /** Default: all. */
  clusters?: string[];
}

export interface SyncOptions extends StatusOptions {
  /** It has no default, so that no caller writes to a cluster by omission. */
  dryRun: boolean;
  /** A branch, tag or commit in place of the configured one. */
  ref?: string;
  /** Wait until the apps are healthy. */
  wait?: boolean;
  /** Nothing new starts; what is in flight finishes and is reported. */
  signal?: AbortSignal;
}

async function run(config: string, work: (session: Session) => Promise<Outcome>): Promise<Outcome> {
  const session = openSession({ settings: await loadSettings(config), log: silentLogger, command: 'library' });
  try {
    // Through the report, which is where secrets are redacted.
    return JSON.parse(jsonReport(await work(session)));
  } finally {
    await session.close();
  }
}

/** One pass, as `trueup sync`. Apps that fail are in the Outcome; only bad config or options reject. */
export async function sync({ config, apps, clusters, dryRun, ref, wait, signal }: SyncOptions): Promise<Outcome> {
  if (typeof dryRun !== 'boolean') throw new TypeError('dryRun must be true or false');
  return run(config, async (session) =>
    runPass(session, await openCatalog(session, { ref, signal }), { apps, clusters, dryRun, wait, signal }),
  );
}

/** What the clusters remember of their apps, as `trueup status`. */
export function status({ config, apps, clusters }: StatusOptions): Promise<Outcome> {
  return run(config, (session) => readStatus(session, { apps, clusters }));
}
