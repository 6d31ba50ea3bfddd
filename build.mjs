import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { dashboardDefines } from './src/daemon/dashboard/browser/bundle.mjs';

/** The licences of the packages that went into the bundle ask to go with it. */
function notices(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.map((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]).filter(Boolean));
  const entries = [...folders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
    return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
  });
  return `${entries.sort().join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}

/** A CommonJS package that is split off has only a default export, though tsc and the unit tests see its names. */
function checkLazyImports({ inputs }) {
  for (const [file, { imports }] of Object.entries(inputs)) {
    for (const { kind, path, original } of file.startsWith('src/') ? imports : []) {
      if (kind !== 'dynamic-import' || inputs[path]?.format !== 'cjs') continue;
      const lines = readFileSync(file, 'utf8').split('\n');
      if (lines.some((line) => line.includes(`import('${original}')`) && !line.includes('default'))) {
        throw new Error(`${file}: take the default export of ${original}, or import it statically`);
      }
    }
  }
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

async function writeLauncher() {
  const answer = (flag) => [flag, execFileSync(process.execPath, ['dist/main.js', flag], { encoding: 'utf8' })];
  await build({
    entryPoints: ['src/cli/launcher.ts'],
    outfile: 'dist/trueup.js',
    format: 'esm',
    define: { ANSWERS: JSON.stringify(['--help', '--version'].map(answer)) },
  });
  chmodSync('dist/trueup.js', 0o755);
}

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { main: 'src/cli/main.ts', index: 'src/index.ts' },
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
  metafile: true,
  logLevel: 'warning',
});
checkLazyImports(metafile);
await writeLauncher();
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices(metafile));
if (!process.argv.includes('--no-types')) writeTypes();
