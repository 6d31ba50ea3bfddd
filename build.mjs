import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { dashboardDefines } from './src/daemon/dashboard/browser/bundle.mjs';

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { trueup: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command loads only the chunks that it uses.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  define: await dashboardDefines(),
  // Bundled CommonJS packages still call require().
  banner: {
    js: "import { createRequire as __require_from } from 'node:module'; const require = __require_from(import.meta.url);",
  },
  logLevel: 'warning',
});
chmodSync('dist/trueup.js', 0o755);
