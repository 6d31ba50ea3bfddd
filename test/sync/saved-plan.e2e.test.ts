import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { configMap, createSite, secret, writes } from '../support/index.js';

const save = (site, ...flags) => site.report(['--dry-run', 'sync', '--save-plan', 'plan.json', ...flags]);
const apply = (site, status = 0, ...flags) => site.report(['sync', '--plan', 'plan.json', ...flags], { status });

describe('a saved plan', () => {
  it('holds no body, is applied as reviewed, and only once', async () => {
    const site = await createSite({
      files: { 'app/a.yaml': [configMap('one', { key: 'plain-canary' }), secret('login', { token: 'canary-token' })] },
    });
    const preview = await save(site);
    expect(readFileSync(join(site.dir, 'plan.json'), 'utf8')).not.toMatch(/canary|Y2FuYXJ5/);
    expect((await apply(site)).actions).toEqual(preview.actions);
    expect(await site.get('Secret', 'login')).toBeDefined();
    expect((await apply(site, 1)).said).toContain('no longer');
  });

  it('is refused, with no write to any app, when the cluster or git has moved', async () => {
    const site = await createSite();
    site.configure({ apps: { other: { path: 'other', namespace: site.namespace } } });
    const version = (key) => ({ 'app/a.yaml': configMap('one', { key }), 'other/a.yaml': configMap('two', { key }) });
    site.commit(version('1'));
    await site.report();
    const reviewed = site.commit(version('2'));
    await save(site);
    await site.cluster.patch('ConfigMap', 'one', site.namespace, { data: { key: 'edited' } });
    const refused = await apply(site, 1);
    expect(refused.said).toContain(`ConfigMap ${site.namespace}/one changed on the cluster`);
    expect(writes(refused.events)).toEqual([]);

    await save(site);
    site.commit(version('3'));
    expect((await apply(site, 1)).said).toContain(`git moved from ${reviewed.slice(0, 12)}`);
    await apply(site, 0, '--ref', reviewed);
    expect((await site.get('ConfigMap', 'two')).data.key).toBe('2');
  });

  it('holds the pins and is refused when one has moved, and opens in format 1, which has none', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    const file = join(site.dir, 'plan.json');
    const [{ pins, revision }] = (await save(site)).apps;
    const { salt, apps } = JSON.parse(readFileSync(file, 'utf8'));
    const [{ server, changes, ...app }] = apps;
    expect(app.pins).toEqual(pins);
    const write = (version, more) => {
      const apps = [{ name: 'shop', cluster: 'lab', server, revision, changes, ...more }];
      writeFileSync(file, JSON.stringify({ version, instance: site.name, salt, options: {}, apps }));
    };
    write(2, { pins: [{ ...pins[0], version: 'older' }] });
    expect((await apply(site, 1)).said).toContain(`moved from older to ${revision}`);
    write(1);
    expect((await apply(site)).actions).toEqual(['create ConfigMap one']);
  });

  it('is not left behind by a preview that fails, and is refused when newer or damaged', async () => {
    const site = await createSite({ files: { 'app/a.yaml': { ...configMap('one'), dta: {} } } });
    const file = join(site.dir, 'plan.json');
    writeFileSync(file, '{"version": 3}');
    expect((await apply(site, 2)).errors[0].code).toBe('plan-too-new');
    writeFileSync(file, '{"version": 1');
    expect((await apply(site, 2)).errors[0].code).toBe('bad-plan');
    await site.report(['--dry-run', 'sync', '--save-plan', 'plan.json'], { status: 1 });
    expect(existsSync(file)).toBe(false);

    writeFileSync(file, 'an older plan');
    writeFileSync(site.configFile, 'broken = [');
    await site.report(['--dry-run', 'sync', '--save-plan', 'plan.json'], { status: 2 });
    expect(existsSync(file)).toBe(false);
  });
});
