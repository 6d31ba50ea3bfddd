import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import { toYaml } from '../src/manifest/print.js';
import type { JsonObject } from '../src/model/json.js';
import type { Lab } from './lab.js';
import type { Bench } from './types.js';
import { type Files, serviceName, times } from './workload.js';

export const ONE_APP = '[apps.all]\npath = "app"\n';
export const APP_SET = '[app_sets.services]\nglob = "app/{name}"\nname = "${name}"\n';

/** trueup's short runs are sampled this often in each repeat. */
const SAMPLES = 5;

const GIT_ENV = {
  ...process.env,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_AUTHOR_NAME: 'bench',
  GIT_AUTHOR_EMAIL: 'bench@example.invalid',
  GIT_COMMITTER_NAME: 'bench',
  GIT_COMMITTER_EMAIL: 'bench@example.invalid',
};

export function appEach(count: number): string {
  return times(count, (i) => `[apps.${serviceName(i)}]\npath = "app/${serviceName(i)}"\n`).join('');
}

export function writeTree(folder: string, files: Files, print: (object: JsonObject) => string = toYaml): void {
  for (const [path, objects] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), objects.map((object) => print(object)).join('---\n'));
  }
}

export function trueupCommand(bench: Bench, ...args: string[]): string[] {
  return [process.execPath, join(bench.root, 'dist/trueup.js'), ...args];
}

/** A repository, and a config.toml that points trueup from it to a lab. */
export class Site {
  readonly folder: string;
  readonly repository: string;

  constructor(
    private readonly bench: Bench,
    private readonly lab: Pick<Lab, 'kubeconfig' | 'run'>,
    files: Files,
    apps = ONE_APP,
  ) {
    this.folder = bench.folder();
    this.repository = bench.folder();
    this.git('init', '--quiet', '--initial-branch=main');
    this.commit(files);
    this.configure(apps);
  }

  git(...args: string[]): string {
    return execFileSync('git', args, { cwd: this.repository, env: GIT_ENV, encoding: 'utf8' }).trim();
  }

  head(): string {
    return this.git('rev-parse', 'HEAD');
  }

  configure(tables: string, clusters = `[clusters.lab]\nkubeconfig = ${JSON.stringify(this.lab.kubeconfig)}\n`): void {
    const source = `[sources.main]\nurl = ${JSON.stringify(this.repository)}\nref = "main"\n`;
    writeFileSync(join(this.folder, 'config.toml'), `cache_dir = "cache"\n${source}${clusters}${tables}`);
  }

  commit(files: Files, print?: (object: JsonObject) => string): void {
    writeTree(this.repository, files, print);
    this.git('add', '--all');
    this.git('commit', '--quiet', '--message=bench');
  }

  takePushes(): void {
    this.git('config', 'receive.denyCurrentBranch', 'updateInstead');
  }

  command(...args: string[]): string[] {
    return trueupCommand(this.bench, '--config', join(this.folder, 'config.toml'), ...args);
  }

  /** Samples a run that must write nothing. `--exit-code` proves whether it planned a change. */
  async quiet(
    name: string,
    { dryRun = false, before = (_sample: number): void => {}, changes = false, samples = SAMPLES } = {},
  ): Promise<void> {
    const command = dryRun ? this.command('--dry-run', 'sync', '--exit-code') : this.command('sync');
    for (let sample = 0; sample < samples; sample++) {
      before(sample);
      await this.lab.run(name, command, { readOnly: true, status: changes ? 3 : 0 });
    }
  }

  /** The first sync, as the row `LABEL: first`. */
  async first(label: string, objects: number): Promise<void> {
    const requests = await this.lab.run(`${label}: first`, this.command('sync'));
    if (requests.length < objects)
      throw new Error(`${label}: ${requests.length} requests cannot make ${objects} objects`);
  }

  /** The first sync and the quiet ones, as the rows `LABEL: first` and `LABEL: quiet`. */
  async firstAndQuiet(label: string, objects: number): Promise<void> {
    await this.first(label, objects);
    await this.quiet(`${label}: quiet`);
  }

  emptyCache(): void {
    rmSync(join(this.folder, 'cache'), { recursive: true });
  }
}
