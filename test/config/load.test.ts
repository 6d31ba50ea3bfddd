import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { adHocSettings } from '../../src/config/ad-hoc.js';
import { parseDuration } from '../../src/config/duration.js';
import { loadSettings } from '../../src/config/load.js';
import { DEFAULT_POLICY } from '../../src/model/policy.js';
import { UsageError } from '../../src/model/problem.js';
import { defer, tempDir } from '../support/scratch.js';
import { load, SOURCE } from './support.js';

describe('a config', () => {
  test('with one source and no cluster needs to name neither', async () => {
    vi.stubEnv('XDG_CACHE_HOME', '/var/cache');
    defer(vi.unstubAllEnvs);
    const { settings } = await load(`${SOURCE}[apps.shop]\npath = "./apps/shop/"`);
    expect(settings).toMatchObject({ instance: 'default', cacheDir: '/var/cache/trueup' });
    expect([...settings.clusters.values()]).toEqual([
      { name: 'default', stateNamespace: 'trueup', nodePortRange: [30000, 32767], vars: {} },
    ]);
    expect(settings.apps).toMatchObject([{ source: 'main', stages: [['default']], path: 'apps/shop' }]);
    expect(settings.apps[0].policy).toEqual(DEFAULT_POLICY);
    expect(settings.daemon).toMatchObject({ schedule: '*/5 * * * *', listen: { host: '127.0.0.1', port: 9090 } });
  });

  test('carries every app key into the settings', async () => {
    const { settings, dir } = await load(`${SOURCE}[clusters.a]\n[clusters.b]\nnode_port_range = "20000-20100"
      [apps.base]
      clusters = ["a", "b"]
      [apps.shop]
      stages = [["a"], ["b"]]
      path = "charts/\${cluster}"
      namespace = "shop-\${region}"
      ref = "v1"
      schedule = "*/10 * * * * *"
      depends_on = ["base"]
      include = ["*.yaml"]
      exclude = ["old"]
      substitute = true
      sops_key_file = "age.txt"
      helm = { release = "r", values = ["v.yaml"], repositories = ["oci://charts.example.com"] }
      prune = false
      wait = true
      timeout = "1m30s"
      on_error = "continue"
      max_deletes = 0
      allow_empty = true
      take_over = ["flux", "app:old"]
      ignore = [{ kind = "Deployment", pointers = ["/spec/replicas"] }]
      previous_names = ["store"]
      service_account = "shop/deployer"
      allow_namespaces = ["shop-*"]`);
    expect(settings.clusters.get('b').nodePortRange).toEqual([20000, 20100]);
    expect(settings.apps[0]).toMatchObject({ stages: [['a', 'b']], path: '' });
    expect(settings.apps[1]).toEqual({
      name: 'shop',
      source: 'main',
      stages: [['a'], ['b']],
      path: 'charts/${cluster}',
      namespace: 'shop-${region}',
      ref: 'v1',
      schedule: '*/10 * * * * *',
      dependsOn: ['base'],
      include: ['*.yaml'],
      exclude: ['old'],
      substitute: true,
      sopsKeyFile: join(dir, 'age.txt'),
      helm: {
        release: 'r',
        values: ['v.yaml'],
        crds: 'update',
        generated: 'keep',
        repositories: ['oci://charts.example.com'],
      },
      policy: {
        prune: false,
        wait: true,
        timeoutMs: 90_000,
        onError: 'continue',
        refusedPods: 'warn',
        retries: 2,
        onFailure: 'stop',
        approval: false,
        maxDeletes: 0,
        allowEmpty: true,
        takeOver: ['flux', 'app:old'],
        ignore: [{ kind: 'Deployment', pointers: ['/spec/replicas'] }],
        previousNames: ['store'],
        serviceAccount: 'shop/deployer',
        allowNamespaces: ['shop-*'],
      },
    });
  });

  test('has its paths on disk start at its own folder, and its addresses left alone', async () => {
    const { settings, dir } = await load(`cache_dir = "cache"
      sources.near = { url = "../deploy", token_file = "~/token" }
      sources.scp = { url = "git@git.example.com:deploy.git" }
      clusters.prod = { kubeconfig = "/etc/kubeconfig" }`);
    expect(settings.cacheDir).toBe(join(dir, 'cache'));
    expect([...settings.sources.values()]).toMatchObject([
      { url: join(dir, '../deploy'), tokenFile: join(homedir(), 'token') },
      { url: 'git@git.example.com:deploy.git' },
    ]);
    expect(settings.clusters.get('prod').kubeconfig).toBe('/etc/kubeconfig');
  });

  test('may depend on an app that a set could make', async () => {
    const { settings } = await load(`${SOURCE}[apps.shop]\ndepends_on = ["team-db"]
      [app_sets.teams]\nglob = "teams/{app}/"\nname = "team-\${app}"\nprune_vanished = true`);
    expect(settings.appSets).toMatchObject([
      { name: 'teams', glob: 'teams/{app}', pruneVanished: true, app: { name: 'team-${app}', path: '' } },
    ]);
  });

  test('with app-interface alone does not reach for the current context', async () => {
    const { settings } = await load(`${SOURCE}[app_interface]`);
    expect(settings.clusters.size).toBe(0);
  });

  const clean = `# café\n${SOURCE}[apps.shop]\npath = """\napps/crème brûlée"""\n`;
  test.each([
    ['a byte order mark', Buffer.from(`\ufeff${clean}`)],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['UTF-16LE', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${clean}`, 'utf16le').swap16()],
  ])('reads the same when saved with %s', async (_, content) => {
    expect((await load(content)).settings.apps).toMatchObject([{ path: 'apps/crème brûlée' }]);
  });

  test('that is missing or a folder is bad usage, with the way out', async () => {
    const dir = tempDir();
    await expect(loadSettings(join(dir, 'none.toml'))).rejects.toThrow(/no such config file.*--config/);
    await expect(loadSettings(dir)).rejects.toBeInstanceOf(UsageError);
  });
});

describe('settings from flags', () => {
  test('have one source, one cluster and one app', () => {
    const settings = adHocSettings({ name: 'shop', repo: 'deploy', path: 'app/', context: 'prod', prune: false });
    expect(settings.file).toBeUndefined();
    expect(settings.sources.get('main').url).toBe(join(process.cwd(), 'deploy'));
    expect(settings.clusters.get('default').context).toBe('prod');
    expect(settings.apps).toMatchObject([{ name: 'shop', path: 'app', policy: { prune: false } }]);
  });

  test.each([
    [{ name: '../shop' }, /must be named with/],
    [{ path: '../other' }, /^--path must lie inside the repository/],
    [{ stateNamespace: 'Big' }, /^--state-namespace must be a namespace/],
    [{ repo: '' }, /^--repo must not be empty/],
  ])('refuse %j', (options, message) => {
    expect(() => adHocSettings({ name: 'shop', repo: '.', prune: false, ...options })).toThrow(message);
  });
});

describe('a duration', () => {
  test.each(Object.entries({ '500ms': 500, '90s': 90e3, '1.5m': 90e3, '1h30m': 54e5, '2d': 1728e5, '1w': 6048e5 }))(
    '%s is %d ms',
    (text, ms) => expect(parseDuration(text)).toBe(ms),
  );

  test.each(['', '5', '0s', '-5m', '5 minutes', '5M', '1,5h', '999999999w'])('"%s" is refused', (text) => {
    expect(() => parseDuration(text)).toThrow(UsageError);
  });
});
