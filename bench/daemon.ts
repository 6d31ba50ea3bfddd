import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch, type Running } from './command.js';
import type { Site } from './site.js';
import type { Sample } from './types.js';

const SECRET = randomBytes(16).toString('hex');

/** With a schedule that never comes, so that no tick does a webhook's work for it. */
export const DAEMON_TABLE = '[daemon]\nschedule = "0 0 29 2 *"\nwebhook_secret_file = "secret"\n';

export async function until(
  what: string,
  look: () => unknown,
  { everyMs = 200, mostMs = 900_000 } = {},
): Promise<void> {
  for (const deadline = Date.now() + mostMs; Date.now() < deadline; await sleep(everyMs)) if (await look()) return;
  throw new Error(`gave up waiting for ${what}`);
}

/** A running `trueup daemon`, on a site that has `DAEMON_TABLE`. */
export class Daemon {
  private constructor(
    private readonly running: Running,
    private readonly url: string,
  ) {}

  static async start(site: Site, ...flags: string[]): Promise<Daemon> {
    writeFileSync(join(site.folder, 'secret'), SECRET);
    const running = launch(site.command('daemon', '--listen', '127.0.0.1:0', ...flags));
    const urlOf = (): string | undefined => /"url":"(http:[^"]+)"/.exec(running.saidFirst())?.[1];
    await Promise.race([until('the daemon to listen', urlOf), running.ended]);
    return new Daemon(running, urlOf() ?? '');
  }

  /** The sum of a metric's series, or of those with this text among their labels. */
  async metric(name: string, label = ''): Promise<number> {
    const text = await (await fetch(new URL('/metrics?apps=none', this.url))).text();
    const series = [...text.matchAll(new RegExp(`^${name}(\\{.*\\})? (\\S+)$`, 'gm'))];
    return series.reduce((sum, [, labels = '', value]) => sum + (labels.includes(label) ? Number(value) : 0), 0);
  }

  syncedApps(): Promise<number> {
    return this.metric('trueup_apps', 'state="synced"');
  }

  cpu(): Promise<number> {
    return this.metric('process_cpu_seconds_total');
  }

  /** Until it uses next to no CPU time. */
  async settled(): Promise<void> {
    await until('the daemon to come to rest', async () => {
      const before = await this.cpu();
      await sleep(2000);
      return (await this.cpu()) - before < 0.4;
    });
  }

  async push(): Promise<void> {
    const hook = { method: 'POST', headers: { 'x-gitlab-token': SECRET }, body: '{}' };
    const { status } = await fetch(new URL('/webhook', this.url), hook);
    if (status !== 202) throw new Error(`the webhook answered ${status}`);
  }

  stop(): Promise<Sample> {
    this.running.interrupt();
    return this.running.ended;
  }

  async kill(): Promise<void> {
    this.running.kill();
    await this.running.ended.catch(() => {});
  }
}
