import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseDocuments } from '../../../src/manifest/parse.js';
import { ageKey, configMap, project, sops } from '../../render/project.js';
import { ROOT, trueup } from '../../support/index.js';

const secret = (data: string) => `apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {${data}}\n`;
const ROLE = 'apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: reader}\n';
const { identity, recipient } = await ageKey();
const encrypted = (data: string) =>
  sops('a.yaml', secret(data), `--age=${recipient}`, '--encrypted-regex=^stringData$');

/** There is no cluster: the kubeconfig does not exist. */
function cli({ file, home }, ...args: string[]) {
  return trueup(['--config', file, ...args], { env: { KUBECONFIG: `${home}/none`, XDG_CONFIG_HOME: home } });
}

async function json(made, ...args: string[]) {
  const { status, stdout, said } = await cli(made, '--output', 'json', ...args);
  return { status, said, ...JSON.parse(stdout) };
}

describe('render', () => {
  test('prints YAML that reads back as the objects, with Secrets masked unless asked', async () => {
    const made = project({
      'app/a.yaml': configMap('a', { word: 'yes', bell: '\u001b[2J' }),
      'app/db.yaml': encrypted('password: correct-horse'),
    });
    const run = (...args) => trueup(['--config', made.file, 'render', ...args], { env: { SOPS_AGE_KEY: identity } });
    const objects = async ({ stdout }) => (await parseDocuments(stdout, '')).documents.map(({ value }) => value);
    const masked = await run();
    expect(await objects(masked)).toMatchObject([
      { data: { word: 'yes', bell: '\u001b[2J' } },
      { stringData: { password: '***' } },
    ]);
    expect(masked.stdout).toContain('app/a.yaml');
    expect(masked.stdout).not.toContain('\u001b');
    expect((await objects(await run('app', '--show-secrets')))[1].stringData).toEqual({ password: 'correct-horse' });
    const shown = JSON.parse((await run('--show-secrets', '--output', 'json')).stdout);
    expect(shown.apps[0].resources[1]).toMatchObject({
      source: 'app/db.yaml',
      resource: { stringData: { password: 'correct-horse' } },
    });
  });

  test('reads uncommitted files with --worktree, and prints no objects when any file is broken', async () => {
    const made = project({ 'app/a.yaml': configMap('a') });
    made.write({ 'app/b.yaml': configMap('uncommitted') });
    expect((await cli(made, 'render', '--worktree')).stdout).toContain('uncommitted');
    made.write({ 'app/c.yaml': 'kind: [' });
    const { status, stdout, stderr } = await cli(made, 'render', '--worktree');
    expect([status, stdout]).toEqual([1, '']);
    expect(stderr).toContain('app/c.yaml');
  });
});

describe('validate', () => {
  test('reports every error of every app at once, duplicates too', async () => {
    const made = project(
      {
        'one/a.yaml': configMap('twice', { a: '1' }),
        'one/b.yaml': configMap('twice', { a: '2' }),
        'one/c.yaml': 'kind: [',
        'one/role.yaml': ROLE,
        'two/a.yaml': configMap('twice'),
        'two/role.yaml': ROLE,
        'fine/a.yaml': configMap('twice'),
        'empty/README.md': '',
      },
      ['one', 'two', 'fine', 'empty', 'gone']
        .map((name) => `[apps.${name}]\npath = "${name}"\nnamespace = "${name}"`)
        .concat('[apps.tenant]\npath = "two"\nnamespace = "a"\nallow_namespaces = ["a"]')
        .join('\n'),
    );
    const { status, apps } = await json(made, 'validate');
    const sources = Object.fromEntries(
      apps.map(({ name, errors }) => [name, errors.map(({ source, code }) => source?.split(':')[0] ?? code).sort()]),
    );
    expect(status).toBe(1);
    expect(sources).toEqual({
      one: ['one/b.yaml', 'one/c.yaml', 'one/role.yaml'],
      two: ['two/role.yaml'],
      tenant: ['two/role.yaml'],
      fine: [],
      empty: ['empty'],
      gone: ['missing-path'],
    });
    const text = await cli(made, 'validate', 'fine');
    expect([text.status, text.stdout]).toEqual([0, expect.stringContaining('1 object')]);
  });

  test('refuses a cycle that goes through an app set', async () => {
    const made = project(
      { 'db/a.yaml': configMap('a'), 'apps/web/b.yaml': configMap('b') },
      '[apps.db]\npath = "db"\ndepends_on = ["web"]\n[app_sets.all]\nglob = "apps/{n}"\nname = "${n}"\ndepends_on = ["db"]',
    );
    const { status, stdout } = await cli(made, 'validate', 'db');
    expect([status, stdout]).toEqual([1, expect.stringContaining('db -> web -> db')]);
  });

  test('needs the keys, unless told not to decrypt', async () => {
    const made = project({ 'app/db.yaml': encrypted('password: correct-horse') });
    expect((await cli(made, 'validate')).status).toBe(1);
    expect((await cli(made, 'validate', '--no-decrypt')).status).toBe(0);
  });
});

describe('diff', () => {
  test('shows what two commits render to, and of Secrets only whether they changed', async () => {
    const made = project(
      {
        'apps/shop/kustomization.yaml': 'namePrefix: my-\nresources: [a.yaml, db.yaml, same.yaml]',
        'apps/shop/a.yaml': configMap('a', { colour: 'red' }),
        'apps/shop/db.yaml': encrypted('password: old-horse'),
        'apps/shop/same.yaml': encrypted('token: same').replace('name: db', 'name: same'),
        'apps/plain/db.yaml': secret('password: old-mule, user: admin'),
        'apps/gone/role.yaml': ROLE,
        'apps/random/Chart.yaml': 'apiVersion: v2\nname: random\nversion: 1.0.0',
        'apps/random/templates/db.yaml': secret('password: p{{ randAlpha 9 }} '),
      },
      '[app_sets.all]\nglob = "apps/{app}"\nname = "${app}"\nnamespace = "${app}"\nprune_vanished = true',
    );
    made.git('checkout', '-qb', 'proposal');
    made.commit({
      'apps/shop/a.yaml': configMap('a', { colour: 'teal' }),
      'apps/shop/db.yaml': encrypted('password: new-horse'),
      'apps/plain/db.yaml': secret('password: new-mule, user: admin'),
      'apps/gone': null,
      'apps/new/a.yaml': configMap('b'),
      'apps/random/README.md': 'words',
    });
    const args = ['diff', '--base', 'main', '--ref', 'proposal'];
    const { status, apps, said } = await json(made, ...args, '--exit-code');
    const changes = apps.flatMap((app) => app.changes);
    expect(status).toBe(3);
    expect(
      changes.map(({ action, kind, namespace = '', name }) => `${action} ${kind} ${namespace}/${name}`).sort(),
    ).toEqual([
      'create ConfigMap new/b',
      'delete ClusterRole /reader',
      'update ConfigMap shop/my-a',
      'update Secret plain/db',
      'update Secret shop/my-db',
    ]);
    expect(changes.find(({ name }) => name === 'my-a').diff).toMatch(/^- +colour: red\n\+ +colour: teal$/m);
    expect(changes.find(({ name }) => name === 'db').diff.match(/^[-+] +\w+/gm)).toEqual([
      '-  password',
      '+  password',
    ]);
    const markdown = await cli(made, ...args, '--output', 'markdown');
    expect([markdown.status, markdown.stdout]).toEqual([0, expect.stringContaining('```diff')]);
    expect(said + markdown.said).not.toMatch(/mule|horse|admin|sealed|ENC\[/);
  });

  test('asks which of several sources is meant, and does not call a move or a vanished app a delete', async () => {
    const made = project(
      { 'apps/a/a.yaml': configMap('a'), 'apps/a/m.yaml': configMap('moving'), 'apps/c/c.yaml': configMap('c') },
      '[sources.other]\nurl = "nowhere"\n[apps.far]\nsource = "other"\n[app_sets.all]\nsource = "main"\nglob = "apps/{app}"\nname = "${app}"',
    );
    made.commit({ 'apps/a/m.yaml': null, 'apps/b/m.yaml': configMap('moving'), 'apps/c': null });
    const vague = await cli(made, 'diff', '--base', 'main~1');
    expect([vague.status, vague.said]).toEqual([2, expect.stringContaining('--source main or other')]);
    expect((await json(made, 'diff', '--base', 'main~1', '--source', 'main')).apps).toMatchObject([
      { name: 'a', changes: [], warnings: [{ code: 'moved' }] },
      { name: 'c', state: 'orphaned', changes: [] },
      { name: 'b', changes: [{ action: 'create' }] },
    ]);
  });

  test("covers app-interface, and does not call a binding deleted when its user's file is only broken", async () => {
    const made = project({}, '[app_interface]');
    cpSync(join(ROOT, 'fixtures/app-interface'), made.work, { recursive: true });
    made.commit({ 'data/services/shop/saas.yml': null });
    made.write({ 'data/users/dev1.yml': 'a: [' });
    const { apps } = await json(made, 'diff', '--base', 'main', '--worktree');
    expect(apps.flatMap((app) => app.changes)).toEqual([]);
    expect(apps.flatMap((app) => app.warnings)).toContainEqual(expect.objectContaining({ code: 'kept' }));
  });

  test('fails on a broken proposal without calling anything deleted, and passes the commit that mends it', async () => {
    const made = project({ 'app/a.yaml': configMap('a'), 'app/b.yaml': configMap('b') });
    const broken = made.commit({ 'app/b.yaml': 'kind: [' });
    expect(await json(made, 'diff', '--base', made.first)).toMatchObject({
      status: 1,
      apps: [{ changes: [], errors: [{}] }],
    });
    made.write({ 'app/b.yaml': configMap('b') });
    expect(await json(made, 'diff', '--base', broken, '--worktree')).toMatchObject({
      status: 0,
      apps: [{ warnings: [{ code: 'broken-base' }] }],
    });
    const unknown = await cli(made, 'diff', '--base', 'no-such-branch');
    expect([unknown.status, unknown.said]).toEqual([1, expect.stringContaining('no-such-branch')]);
  });
});
