import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { launch } from '../command.js';
import { inLab } from '../lab.js';
import { findPeer } from '../peers.js';
import { Site, trueupCommand } from '../site.js';
import type { Bench, Case } from '../types.js';
import { serviceName, smallApps, times } from '../workload.js';

const TEMPLATE = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "{{ .Release.Name }}"}\n';

function sha256(bytes: Buffer | string): string {
  return createHash('sha256').update(bytes).digest('hex');
}

function packChart(bench: Bench, helm: string): Buffer {
  const folder = bench.folder();
  mkdirSync(join(folder, 'web/templates'), { recursive: true });
  writeFileSync(join(folder, 'web/Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
  writeFileSync(join(folder, 'web/templates/a.yaml'), TEMPLATE);
  execFileSync(helm, ['package', 'web'], { cwd: folder });
  return readFileSync(join(folder, 'web-1.0.0.tgz'));
}

/** About 1 KB, laid out as `helm repo index` writes it. */
function indexEntry(name: string, version: string, digest: string): string {
  const images = times(
    4,
    (i) =>
      `        - name: image-${i}\n          image: registry.example.com/library/${name}-${i}:${version}-debian-12-r0\n`,
  );
  return `  - annotations:
      category: Infrastructure
      images: |
${images.join('')}    apiVersion: v2
    appVersion: ${version}
    created: "2024-01-02T03:04:05.678901234Z"
    dependencies:
    - name: common
      repository: oci://registry.example.com/charts
      version: 2.x.x
    description: A chart that stands for one of the many in a large repository, with
      a description that is long enough to be folded over several lines, as most of
      them are.
    digest: ${digest}
    name: ${name}
    urls:
    - ${name}-${version}.tgz
    version: ${version}
`;
}

/** The chart `web`, and `others` more with 250 versions each. */
function indexOf(chart: Buffer, others: number): Buffer {
  const filler = times(others, (i) => {
    const versions = times(250, (minor) => indexEntry(`chart-${i}`, `1.${minor}.0`, sha256(`${i} ${minor}`)));
    return `  chart-${i}:\n${versions.join('')}`;
  });
  return Buffer.from(
    `apiVersion: v1\nentries:\n${filler.join('')}  web:\n${indexEntry('web', '1.0.0', sha256(chart))}`,
  );
}

interface Repository {
  /** `[[remotes]]`, and so many apps of the chart. */
  config(apps: number): string;
  /** Each answer since the last call, such as `304 /index.yaml`. */
  answers(): string[];
}

async function withRepository(
  chart: Buffer,
  index: Buffer,
  work: (repository: Repository) => Promise<void>,
): Promise<void> {
  const answers: string[] = [];
  const server = createServer(({ url, headers }, response) => {
    const status = headers['if-none-match'] ? 304 : 200;
    answers.push(`${status} ${url}`);
    response.writeHead(status, { etag: '"only"' }).end(url === '/index.yaml' ? index : chart);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const app = (i: number): string =>
    `[apps.${serviceName(i)}]\nnamespace = "default"\nhelm = { chart = "web", repository = "${url}", version = "1.x" }\n`;
  const config = (apps: number): string => `[[remotes]]\nurl = "${url}"\n${times(apps, app).join('')}`;
  await work({ config, answers: () => answers.splice(0) }).finally(() => server.close());
}

export const oneChart: Case = {
  summary: '200 apps of one chart from a Helm repository',
  async run(bench) {
    const helm = await findPeer('helm');
    if (!helm) return;
    const chart = packChart(bench, helm);
    await withRepository(chart, indexOf(chart, 0), ({ config, answers }) =>
      inLab(bench, async (lab) => {
        const site = new Site(bench, lab, smallApps(1), config(bench.scaled(200)));
        await lab.run('first', site.command('sync'));
        bench.record('downloads', { count: answers().filter((answer) => answer.endsWith('.tgz')).length });
        await site.quiet('quiet', { samples: 1 });
        bench.record('quiet requests', { count: answers().length });
      }),
    );
  },
  targets: (results) => [
    { what: 'downloads of the chart', value: results.most('count', 'downloads'), unit: '', atMost: 1 },
    {
      what: "a quiet sync's requests to the repository",
      value: results.most('count', 'quiet requests'),
      unit: '',
      atMost: 1,
    },
  ],
};

export const largeIndex: Case = {
  summary: 'a chart from a repository whose index.yaml has 30 MB',
  async run(bench) {
    const helm = await findPeer('helm');
    if (!helm) return;
    const chart = packChart(bench, helm);
    const others = Math.ceil(bench.scaled(30e6) / (250 * indexEntry('chart-10', '1.10.0', sha256('')).length));
    await withRepository(chart, indexOf(chart, others), async ({ config, answers }) => {
      const file = join(bench.folder(), 'config.toml');
      writeFileSync(file, `cache_dir = "cache"\n${config(1)}`);
      for (const row of ['cold', 'unchanged']) {
        bench.record(row, await launch(trueupCommand(bench, '--config', file, 'render')).ended);
      }
      bench.record('reads', { count: answers().filter((answer) => answer === '200 /index.yaml').length });
    });
  },
  targets: (results) => [
    { what: 'time of a first render', value: results.median('cold'), unit: ' s', atMost: 3 },
    { what: 'memory', value: results.most('mib', 'cold'), unit: ' MiB', atMost: 200 },
    { what: 'downloads of the index in two runs', value: results.most('count', 'reads'), unit: '', atMost: 1 },
  ],
};
