import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

async function bundle(file) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(file, import.meta.url))],
    bundle: true,
    minify: true,
    write: false,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    logLevel: 'warning',
  });
  return JSON.stringify(outputFiles[0].text);
}

/** The page's script and style as esbuild `define`s, so that the daemon serves them without reading a file. */
export async function dashboardDefines() {
  return { DASHBOARD_SCRIPT: await bundle('main.tsx'), DASHBOARD_STYLE: await bundle('style/index.css') };
}
