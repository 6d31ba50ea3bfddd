import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { onTestFinished, vi } from 'vitest';
import { AppDiscovery } from '../../src/apps/index.js';
import { loadSettings } from '../../src/config/load.js';
import { silentLogger } from '../../src/log/logger.js';
import type { ResolveRequest } from '../../src/model/app.js';
import { remember } from '../../src/model/memo.js';
import { findProgram } from '../../src/programs/run.js';
import { openRepository } from '../../src/sources/git/repository.js';
import { Remotes } from '../../src/sources/index.js';
import { createRepo, tempDir, writeFiles } from '../support/index.js';

export type Files = Record<string, string | Buffer | { link: string } | null>;

export function configMap(name: string, data: Record<string, string> = {}): string {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata: ${JSON.stringify(data)}\n`;
}

export async function ageKey(): Promise<{ identity: string; recipient: string }> {
  const identity = await generateX25519Identity();
  return { identity, recipient: await identityToRecipient(identity) };
}

/** What the real sops makes of the text, were it in a file of this name. */
export function sops(name: string, text: string | Buffer, ...flags: string[]): string {
  const cwd = writeFiles(tempDir(), { [name]: text });
  return execFileSync('sops', ['--encrypt', ...flags, name], { cwd, encoding: 'utf8' });
}

export function everythingIn(folder: string): string {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('\n');
}

/** A folder of wrappers that note each start of these programs. `builds` leaves out those that ask for a version. */
export async function countingPath(home: string, ...names: string[]) {
  const [bin, log] = [join(home, 'bin'), join(home, 'starts')];
  mkdirSync(bin, { recursive: true });
  writeFileSync(log, '');
  for (const name of names) {
    const script = `#!/bin/sh\necho ${name} "$1" >> '${log}'\nexec '${await findProgram(name)}' "$@"\n`;
    writeFileSync(join(bin, name), script, { mode: 0o755 });
  }
  const calls = () => readFileSync(log, 'utf8').split('\n').filter(Boolean);
  const nameIn = (call: string) => call.split(' ')[0];
  const isBuild = (call: string) => !call.endsWith(' version');
  return {
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    starts: () => calls().map(nameIn),
    builds: () => calls().filter(isBuild).map(nameIn),
  };
}

/** A git repository and a config.toml, listed and rendered in this process. */
export function project(files: Files, config = '[apps.app]\npath = "app"') {
  const home = tempDir();
  const { work, git } = createRepo(home);
  onTestFinished(() => void vi.unstubAllEnvs());

  function write(changes: Files) {
    for (const [name, content] of Object.entries(changes)) {
      const path = join(work, name);
      rmSync(path, { recursive: true, force: true });
      if (content === null) continue;
      mkdirSync(dirname(path), { recursive: true });
      if (typeof content === 'object' && 'link' in content) symlinkSync(content.link, path);
      else writeFileSync(path, content);
    }
  }

  function commit(changes: Files) {
    write(changes);
    git('add', '-A');
    git('commit', '-q', '--allow-empty', '-m', 'Change');
    return git('rev-parse', 'HEAD');
  }

  const file = join(home, 'config.toml');
  const configure = (text: string) =>
    writeFileSync(file, `cache_dir = "cache"\n[sources.main]\nurl = "work"\n${text}\n`);

  // As in a session, which lasts until config.toml changes.
  const discoveries = new Map<string, AppDiscovery>();

  async function list() {
    const settings = await loadSettings(file);
    const discovery = remember(discoveries, readFileSync(file, 'utf8'), () => new AppDiscovery(settings, silentLogger));
    const open = (source) => openRepository(source, { cacheDir: settings.cacheDir, log: silentLogger });
    const repositories = new Map([...settings.sources].map(([name, source]) => [name, open(source)]));
    const tree = (source, ref) => repositories.get(source).tree(ref);
    const sources = { tree, repository: async (source) => repositories.get(source) };
    return discovery.list({
      tree,
      fetcher: new Remotes(settings, silentLogger).forPass({ sources }),
      serverOf: async () => undefined,
      urlOf: (source) => repositories.get(source).url,
    });
  }

  async function resolve(name = 'app', request: ResolveRequest = {}) {
    return (await list()).apps.find((app) => app.name === name).resolve(request);
  }

  async function render(name = 'app', request: ResolveRequest = {}) {
    const rendering = await (await resolve(name, request)).render();
    const find = (wanted: string) => rendering.resources.find(({ resource }) => resource.metadata.name === wanted);
    return {
      ...rendering,
      find,
      names: rendering.resources.map(({ resource }) => resource.metadata.name),
      object: (wanted: string) => find(wanted)?.resource,
    };
  }

  const first = commit(files);
  configure(config);
  return { home, work, file, first, cache: join(home, 'cache'), git, write, commit, configure, list, resolve, render };
}
