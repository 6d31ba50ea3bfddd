import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { dashboardDefines } from './src/daemon/dashboard/browser/bundle.mjs';

/**
 * Bundles our own source; packages stay in node_modules. Code behind an `import()` becomes a chunk of its own, so it
 * and the packages that it imports are loaded on first use.
 */
async function writeBundle() {
  await build({
    entryPoints: { trueup: 'src/cli/main.ts', index: 'src/index.ts' },
    outdir: 'dist',
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    target: 'node20',
    define: await dashboardDefines(),
    logLevel: 'warning',
  });
}

/** tsc declares all of the source. Only what the library's own declarations lead to is shipped. */
function writeTypes() {
  const all = mkdtempSync(join(tmpdir(), 'trueup-types-'));
  const ship = (file) => {
    if (existsSync(join('dist/types', file))) return;
    cpSync(join(all, file), join('dist/types', file));
    for (const [, path] of readFileSync(join(all, file), 'utf8').matchAll(/['"](\.[^'"]+)\.js['"]/g)) {
      ship(join(dirname(file), `${path}.d.ts`));
    }
  };
  try {
    execFileSync('node_modules/.bin/tsc', ['-p', 'tsconfig.types.json', '--outDir', all], { stdio: 'inherit' });
    ship('index.d.ts');
  } finally {
    rmSync(all, { recursive: true });
  }
}

rmSync('dist', { recursive: true, force: true });
await writeBundle();
if (!process.argv.includes('--no-types')) writeTypes();
