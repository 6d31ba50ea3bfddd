import { describe, expect, it } from 'vitest';
import * as library from '../../src/index.js';
import { configMap, createSite } from '../support/index.js';

describe('the library', () => {
  it('exports what it promises and no more', () => {
    expect(Object.keys(library).sort()).toEqual(['TrueupError', 'status', 'sync']);
  });

  it('previews, applies and reads the status with the documents of the command line', async () => {
    const site = await createSite({ files: { 'app/a.yaml': configMap('one') } });
    const config = site.configFile;
    const { apps } = await site.report(['--dry-run', 'sync']);
    expect(await library.sync({ config, dryRun: true })).toEqual({
      version: 1,
      dryRun: true,
      ok: true,
      errors: [],
      apps,
    });
    await expect(library.sync({ config })).rejects.toThrow('dryRun');
    await expect(library.sync({ config, dryRun: true, apps: ['shpo'] })).rejects.toBeInstanceOf(library.TrueupError);
    expect(await site.get('ConfigMap', 'one')).toBeUndefined();
    await library.sync({ config, dryRun: false });
    expect((await library.status({ config })).apps).toMatchObject([
      { name: 'shop', state: 'synced', health: 'healthy' },
    ]);
  });
});
