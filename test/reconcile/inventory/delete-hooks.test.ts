import { expect, it } from 'vitest';
import { DELETE_HOOKS_FORMAT as FORMAT } from '../../../src/reconcile/inventory/delete-hooks.js';
import { packSecret, unpackSecret } from '../../../src/reconcile/inventory/state-secret.js';

const FORMAT_1 =
  'H4sIAAAAAAACA1WPvY7CMBCEXwW5PhMCHPfTUtPSIIqFLBeL2F55NyAU+d3x5kQk3M3nmfF4MAE8mt+ZkdRjTxaILLeR7KJertafm6/vHzjZNsYrvyHzMTMJOfbpjFzyh2GSRQ0GyO0xsYtBy2+1+q8uNKq2MVzc3w5IoUeBBgTG1GsM3xHHWwVMcP6nZZdCCCEKSOnmMdVi5+fcVrpSfZTQNtihoMk5l8C0q8yiStBTB4Jcjc/MH+A7k4/FJ85j7GWntauFngJv0zfq/AQKgMR1LwEAAA==';
const target = { namespace: 'state', name: 'hooks' };
const stored = (data) => ({ apiVersion: 'v1', kind: 'Secret', metadata: target, data: { 'hooks.json.gz': data } });

it('delete hooks of format 1 open, and a newer or damaged Secret is refused by name', () => {
  expect(unpackSecret(stored(FORMAT_1), FORMAT)).toMatchObject({
    resources: [{ resource: { kind: 'ConfigMap', metadata: { name: 'sweep' } }, source: 'app/templates/sweep.yaml' }],
    timeoutMs: 300_000,
  });
  const newer = packSecret(target, { ...FORMAT, version: FORMAT.version + 1 }, {});
  expect(() => unpackSecret(newer, FORMAT)).toThrow(/Secret state\/hooks has format version .* Upgrade trueup/);
  expect(() => unpackSecret(stored(FORMAT_1.slice(0, 40)), FORMAT)).toThrow('Secret state/hooks is damaged');
});
