import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { dependencies } from '../../../package.json';
import { dashboardDefines } from '../../../src/daemon/dashboard/browser/bundle.mjs';

/** The CLI as one function, which evaluates all of its modules and runs a command. See warm.ts. */
export async function buildWarmBundle() {
  await build({
    entryPoints: ['src/cli/main.ts'],
    outfile: '.cache/warm-cli.cjs',
    bundle: true,
    // esbuild's CommonJS output cannot use the default export of an ES module that it leaves outside.
    external: Object.keys(dependencies).filter((name) => name !== 'p-limit'),
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    define: { ...(await dashboardDefines()), 'import.meta.url': JSON.stringify(pathToFileURL('dist/trueup.js')) },
    banner: { js: 'module.exports = function () {' },
    footer: { js: '};' },
  });
}
