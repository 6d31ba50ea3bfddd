import { describe, expect, test } from 'vitest';
import { affects } from '../../../src/apps/index.js';
import { configMap, project } from '../../render/project.js';

const CLUSTERS = ['canary', 'eu', 'us'].map((name) => `[clusters.${name}]\nvars = { zone = "${name}-1" }\n`).join('');
const places = (apps) => apps.map(({ name, cluster }) => `${name}@${cluster}`);
const folders = (...paths: string[]) => Object.fromEntries(paths.map((path) => [`${path}/a.yaml`, configMap('a')]));

describe('an app of config.toml', () => {
  test("is listed once for each cluster, with that cluster's variables in its keys", async () => {
    const keys =
      'path = "envs/${cluster}"\nnamespace = "shop-${zone}"\nallow_namespaces = ["shop-${zone}"]\nservice_account = "ci/${zone}"';
    const { apps } = await project(
      folders('envs/us'),
      `${CLUSTERS}[apps.shop]\nclusters = ["eu", "us"]\n${keys}`,
    ).list();
    expect(places(apps)).toEqual(['shop@eu', 'shop@us']);
    expect(apps[1]).toMatchObject({
      integration: 'manifests',
      namespace: 'shop-us-1',
      origin: { path: 'envs/us' },
      scope: { namespaces: ['shop-us-1'] },
      policy: { serviceAccount: 'ci/us-1' },
    });
  });

  test.each([
    ['namespace = "${cluster}"', 1],
    ['substitute = true', 3],
    ['exclude = ["${cluster}.yaml"]', 3],
    ['namespace = "${cluster}"\ncreate_namespace = true', 3],
    ['kustomize.namespace = "${zone}"', 3],
  ])('with %j its three clusters resolve %i different inputs', async (keys, count) => {
    const config = `${CLUSTERS}[apps.shop]\npath = "app"\nclusters = ["canary", "eu", "us"]\n${keys}`;
    const inputs = new Set();
    for (const app of (await project(folders('app'), config).list()).apps) inputs.add(await app.resolve({}));
    expect(inputs.size).toBe(count);
  });

  test('comes after every earlier stage, and after its dependencies on its own cluster or else on all of theirs', async () => {
    const { apps } = await project(
      {},
      `${CLUSTERS}[apps.shop]\nstages = [["canary"], ["eu"], ["us"]]\ndepends_on = ["db"]\n[apps.db]\nclusters = ["eu", "us"]`,
    ).list();
    const after = (i) => apps[i].after.map(({ name, cluster, needs }) => `${needs} ${name}@${cluster}`);
    expect(after(0)).toEqual(['healthy db@eu', 'healthy db@us']);
    expect(after(2)).toEqual(['stage shop@canary', 'stage shop@eu', 'healthy db@us']);
  });

  test.each([
    ['path = "${nope}"', '${nope} is not defined'],
    ['namespace = "${empty}"', 'the namespace of app bad comes out as ""'],
    ['service_account = "ci/${empty}"', 'the service_account of app bad'],
    ['path = "${up}"', 'leads outside the repository'],
    ['depends_on = ["${cluster}"]', 'there is no such app'],
    ['source = "gone"', 'nowhere'],
  ])('fails alone with %s', async (key, says) => {
    const source = key.startsWith('source') ? '' : 'source = "main"';
    const { list, render, resolve } = project(
      folders('app'),
      `[sources.gone]\nurl = "nowhere"\n[clusters.lab]\nvars = { empty = "", up = ".." }\n[apps.app]\nsource = "main"\n[apps.bad]\n${source}\n${key}`,
    );
    expect((await list()).errors).toEqual([]);
    await expect(resolve('bad')).rejects.toThrow(says);
    expect((await render()).names).toEqual(['a']);
  });
});

describe('an app set', () => {
  const SET = `[app_sets.teams]
glob = "teams/{team}/{app}"
name = "\${team}-\${app}"
service_account = "\${team}/deployer"
allow_namespaces = ["\${team}"]
`;

  test('makes an app of each folder that matches, and of nothing else', async () => {
    const { list, commit, render } = project(
      {
        ...folders('teams/red/web', 'teams/red/web/deep', 'teams/.github/x', 'other/red/db'),
        'teams/red/README.md': '',
      },
      SET,
    );
    expect(places((await list()).apps)).toEqual(['red-web@default']);
    commit({ ...folders('teams/blue/db'), 'teams/blue/linked': { link: 'db' } });
    const { apps, errors } = await list();
    expect([places(apps), errors]).toEqual([['blue-db@default', 'blue-linked@default', 'red-web@default'], []]);
    expect(apps[0]).toMatchObject({
      origin: { set: 'teams', path: 'teams/blue/db' },
      policy: { serviceAccount: 'blue/deployer' },
    });
    expect((await render('blue-linked')).names).toEqual(['a']);
  });

  test("refuses a folder whose name would be more than text in the set's keys", async () => {
    const odd = ['*', 'r*', '${cluster}', 'kube-system:x', 'Red', '-red', 'red blue', 'red\nblue', 'r'.repeat(63)];
    const { apps, errors } = await project(
      folders('teams/red/web', ...odd.map((team) => `teams/${team}/web`)),
      SET,
    ).list();
    expect(places(apps)).toEqual(['red-web@default']);
    expect(errors.map(({ code, source }) => `${code} ${source}`).sort()).toEqual(
      odd.map((team) => `bad-folder teams/${team}/web`).sort(),
    );
  });

  test('reads what * matched as text', async () => {
    const { render } = project(
      folders('apps/${cluster}/web'),
      '[app_sets.all]\nglob = "apps/*/{app}"\nname = "${app}"',
    );
    expect((await render('web')).resources).toMatchObject([{ source: 'apps/${cluster}/web/a.yaml' }]);
  });

  test('fails both folders that want one name, and never lets one displace a named app', async () => {
    const { list, resolve, render } = project(
      folders('teams/a-b/c', 'teams/a/b-c', 'teams/core/dns', 'teams/core/old', 'dns'),
      `${SET}[apps.core-dns]\npath = "dns"\nprevious_names = ["core-old"]`,
    );
    const { apps, errors } = await list();
    expect(places(apps)).toEqual(['core-dns@default', 'a-b-c@default']);
    expect(errors.map(({ code, source }) => `${code} ${source}`)).toEqual([
      'name-collision teams/core/dns',
      'name-collision teams/core/old',
    ]);
    await expect(resolve('a-b-c')).rejects.toThrow(/teams\/a-b\/c .* and teams\/a\/b-c /);
    expect((await render('core-dns')).resources).toMatchObject([{ source: 'dns/a.yaml' }]);
  });

  test('lets {cluster} choose among its clusters, and no other', async () => {
    const { apps, errors } = await project(
      folders('on/eu/web', 'on/us/web', 'on/canary/web'),
      `${CLUSTERS}[app_sets.on]\nglob = "on/{cluster}/{app}"\nname = "\${app}"\nclusters = ["eu", "us"]`,
    ).list();
    expect(apps.map(({ cluster, origin }) => [cluster, origin.path])).toEqual([
      ['eu', 'on/eu/web'],
      ['us', 'on/us/web'],
    ]);
    expect(errors).toMatchObject([{ source: 'on/canary/web' }]);
  });

  test('retires an app only when it opted in and that very folder went', async () => {
    const { list, commit, configure } = project(folders('teams/red/web', 'teams/red/db'), SET);
    const web = (await list()).apps.find(({ name }) => name === 'red-web');
    const retired = async (config: string, stranded = web) => {
      configure(config);
      return (await list()).retire(stranded);
    };
    const pruning = `${SET}prune_vanished = true\n`;
    expect(await retired(pruning.replace('{team}-', '{team}.'))).toBeUndefined();
    commit({ 'teams/red/web': null });
    expect(await retired(SET)).toBeUndefined();
    expect(await retired(pruning, { ...web, origin: { ...web.origin, url: 'elsewhere' } })).toBeUndefined();
    expect(await retired(pruning, { ...web, cluster: 'other' })).toBeUndefined();
    const empty = await retired(pruning);
    expect(empty).toMatchObject({ name: 'red-web', ending: 'retire', policy: { serviceAccount: 'red/deployer' } });
    expect((await (await empty.resolve({})).render()).resources).toEqual([]);
    commit({ teams: null, ...folders('tenants/red/db') });
    expect(await retired(pruning)).toBeUndefined();
  });

  test('with a path of its own still knows which folder went', async () => {
    const { list, commit } = project(
      folders('teams/red/web', 'teams/red/db'),
      `${SET}path = "charts/service"\nprune_vanished = true`,
    );
    const [db, web] = (await list()).apps;
    commit({ 'teams/red/web': null });
    const { retire } = await list();
    expect([retire(db)?.name, retire(web)?.name]).toEqual([undefined, 'red-web']);
  });
});

test('an error of the listing affects the apps that it names, or else those that are discovered in git', async () => {
  const { apps, errors } = await project(
    { 'teams/Bad Name/a.yaml': '', 'teams/shop/a.yaml': '', 'teams/web/a.yaml': '' },
    '[apps.app]\n[apps.shop]\n[app_sets.teams]\nglob = "teams/{team}"\nname = "${team}"',
  ).list();
  const affected = (error) => apps.filter((app) => affects(error, app)).map(({ name }) => name);
  expect(errors.map((error) => [error.code, affected(error)])).toEqual([
    ['bad-folder', ['web']],
    ['name-collision', ['shop']],
  ]);
});
