import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { INTEGRATIONS } from '../../../src/apps/app-interface/integrations/index.js';
import { AppDiscovery } from '../../../src/apps/index.js';
import { loadSettings } from '../../../src/config/load.js';
import { silentLogger as log } from '../../../src/log/logger.js';
import { openRepository } from '../../../src/sources/git/repository.js';
import { Remotes } from '../../../src/sources/index.js';
import { createRepo, ROOT, tempDir } from '../../support/index.js';

const FOLDER = join(ROOT, 'fixtures/app-interface');

const SAAS_FILE = 'data/services/shop/saas.yml';

const { [SAAS_FILE]: saasFile, ...local }: Record<string, string> = Object.fromEntries(
  readdirSync(FOLDER, { recursive: true })
    .filter((path) => statSync(join(FOLDER, path)).isFile())
    .map((path) => [path, readFileSync(join(FOLDER, path), 'utf8')]),
);

export const EVERY_INTEGRATION = INTEGRATIONS.map(({ name }) => name);

/** The example less its saas file, which needs a second repository. */
export const FIXTURE = local;
export const EXAMPLE_SAAS_FILE = { [SAAS_FILE]: saasFile };

export const SECRETS = {
  'shop/dev/db': { password: 'dev-password-1' },
  'shop/prod/db': { password: 'prod-password-1', key_qb64: 'AP8=\n' },
};

/** A change to one file of a tree, which must take effect. */
export function edit(path: string, from: string | RegExp, to: string, files = FIXTURE) {
  const text = files[path].replace(from, () => to);
  if (text === files[path]) throw new Error(`${path} does not hold ${from}`);
  return { [path]: text };
}

export function append(path: string, text: string, files = FIXTURE) {
  return { [path]: `${files[path]}${text}\n` };
}

/** Lists and renders the fixture with some changes, and no cluster. */
export async function listFixture(changes = {}, { config = {}, section = {}, request = {}, links = {} } = {}) {
  const dir = tempDir();
  const repo = createRepo(dir);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(repo.work, path)), { recursive: true });
    symlinkSync(target, join(repo.work, path));
  }
  repo.commit(Object.fromEntries(Object.entries({ ...FIXTURE, ...changes }).filter(([, text]) => text !== null)));
  const toml = {
    sources: { main: { url: repo.remote, ref: 'main' } },
    app_interface: { integrations: EVERY_INTEGRATION, ...section },
    secrets: SECRETS,
  };
  writeFileSync(join(dir, 'config.toml'), stringify({ cache_dir: 'cache', ...toml, ...config }));
  const settings = await loadSettings(join(dir, 'config.toml'));
  const repository = openRepository(settings.sources.get('main'), { cacheDir: settings.cacheDir, log });
  const listing = await new AppDiscovery(settings, log).list({
    tree: (_, ref) => repository.tree(ref),
    urlOf: () => repo.remote,
    fetcher: new Remotes(settings, log).forPass({}),
  });
  const apps = {};
  for (const app of listing.apps) {
    const rendering = await (await app.resolve(request)).render();
    const names = rendering.resources.map(({ resource }) => resource.metadata.name);
    apps[`${app.cluster} ${app.name.replace('openshift-', '')}`] = { ...app, ...rendering, names };
  }
  const lines = (problems) => problems.map(({ source, message }) => `${source} ${message}`);
  return {
    listing,
    url: repo.remote,
    /** By keys such as `dev resources/shop`. */
    apps,
    failed: Object.keys(apps).filter((key) => apps[key].errors.length > 0),
    errors: [...new Set(lines([...listing.errors, ...Object.values(apps).flatMap((app) => app.errors)]))].sort(),
  };
}
