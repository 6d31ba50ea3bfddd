import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { toYaml } from '../../src/manifest/print.js';
import { launch } from '../command.js';
import { inLab } from '../lab.js';
import { appEach, Site } from '../site.js';
import type { Case } from '../types.js';
import { fileOf, namespaces, service, serviceName, smallApps, times } from '../workload.js';

const COMMITS = 100_000;
const SERVICES = 200;
const KEPT = ['git clone', 'first render', 'first render, no filter', 'first history'];

/** For `git fast-import`. Each commit changes the next service's file. */
function* history(commits: number): Generator<string> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const texts = times(SERVICES, (i) =>
    service(i, 'RELEASE')
      .map((object) => toYaml(object))
      .join('---\n'),
  );
  for (let i = 0; i < commits; i++) {
    const text = texts[i % SERVICES]?.replace('RELEASE', `release-${i}`) ?? '';
    yield `commit refs/heads/main\ncommitter bench <bench@example.invalid> ${1e9 + i * 60} +0000\n${data(`Release ${i}`)}`;
    yield `M 100644 inline ${fileOf(i % SERVICES)}\n${data(text)}`;
  }
}

async function importHistory(site: Site, commits: number): Promise<void> {
  site.git('update-ref', '-d', 'refs/heads/main');
  const importer = spawn('git', ['fast-import', '--quiet'], {
    cwd: site.repository,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const [[status]] = await Promise.all([once(importer, 'close'), pipeline(history(commits), importer.stdin)]);
  if (status !== 0) throw new Error('git fast-import failed');
  // As a forge keeps it.
  site.git('repack', '-adfbq');
  site.git('reset', '--quiet', '--hard');
}

function mibUnder(folder: string): number {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return files.reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / 2 ** 20;
}

export const longHistory: Case = {
  summary: 'one app of 200 in a repository with 100,000 commits',
  run: (bench) =>
    inLab(bench, async (lab) => {
      await lab.admin.create(namespaces());
      const site = new Site(bench, lab, smallApps(1), appEach(1));
      await importHistory(site, bench.scaled(COMMITS));
      const measure = async (row: string, command: string[], kept = join(site.folder, 'cache')): Promise<void> => {
        bench.record(row, await launch(command).ended);
        if (KEPT.includes(row)) bench.record(`${row}: kept`, { count: mibUnder(kept) });
      };
      const clone = bench.folder();
      await measure('git clone', ['git', 'clone', '--quiet', '--bare', '--no-local', site.repository, clone], clone);
      await measure('first render, no filter', site.command('render'));
      site.emptyCache();
      site.git('config', 'uploadpack.allowFilter', 'true');
      await measure('first render', site.command('render'));
      await lab.run('first sync', site.command('sync'));
      await site.quiet('quiet sync');
      site.commit(smallApps(1, 'next'));
      await lab.run('sync of a new commit', site.command('sync'));
      const app = serviceName(0);
      await measure('first history', site.command('history', app, `deployment/${app}`));
      await measure('second history', site.command('history', app, `deployment/${app}`));
      await measure('blame', site.command('blame', app, `configmap/${app}`));
    }),
  targets: (results) => [
    { what: 'first render, speed over git clone', value: results.ratio('git clone', 'first render'), unit: 'x' },
    ...KEPT.map((row) => ({
      what: `on disk after ${row}`,
      value: results.most('count', `${row}: kept`),
      unit: ' MiB' as const,
    })),
  ],
};
