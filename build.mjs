import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { parse } from 'acorn';
import { simple as walk } from 'acorn-walk';
import { build } from 'esbuild';
import { dashboardDefines } from './src/daemon/dashboard/browser/bundle.mjs';

// Large, and not needed by every sync. Each gets a file of its own, which is read when it is first used.
const APART = ['age-encryption', 'ajv', 'node-cron', 'picomatch', 'pino', 'prom-client', 'socks', 'undici', 'yaml'];
const COMMON = { bundle: true, platform: 'node', target: 'node20', metafile: true, logLevel: 'warning' };

/** The licences of the packages that went into the bundle ask to go with it. */
function notices(builds) {
  const outputs = builds.flatMap(({ metafile }) => Object.values(metafile.outputs));
  const inputs = outputs.flatMap((output) => Object.keys(output.inputs));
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

/**
 * On Node 20 each object made by `{ ...a, b }` gets a hidden class of its own, which slows all code that meets it and
 * fills the old heap. With anything before the spread they share one, so an empty spread is put there.
 */
function shareHiddenClasses(file) {
  const code = readFileSync(file, 'utf8');
  const cuts = [0];
  walk(parse(code, { ecmaVersion: 'latest', sourceType: 'module' }), {
    ObjectExpression({ properties: [first, second] }) {
      if (first?.type === 'SpreadElement' && second) cuts.push(first.start);
    },
  });
  const pieces = cuts.sort((a, b) => a - b).map((start, i) => code.slice(start, cuts[i + 1]));
  writeFileSync(file, pieces.join('...null, '));
}

function buildLibrary() {
  return build({
    ...COMMON,
    entryPoints: ['src/index.ts'],
    outdir: 'dist',
    chunkNames: 'library/[name]-[hash]',
    splitting: true,
    format: 'esm',
    // Bundled CommonJS packages still call require().
    banner: {
      js: "import { createRequire as __require_from } from 'node:module'; const require = __require_from(import.meta.url);",
    },
  });
}

function buildPackages() {
  return build({
    ...COMMON,
    entryPoints: Object.fromEntries(APART.map((name) => [name, name])),
    outdir: 'dist/packages',
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    define: { 'import.meta.url': '__url' },
    banner: { js: "'use strict'; const __url = require('node:url').pathToFileURL(__filename).href;" },
  });
}

/** One file, in the form that src/cli/launcher.ts runs. A module in it is evaluated when it is first imported. */
async function buildCommands() {
  const filter = new RegExp(`^(${APART.join('|')})$`);
  const elsewhere = ({ path }) => ({ path: `./packages/${path}.cjs`, external: true });
  return build({
    ...COMMON,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/main.cjs',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    define: { ...(await dashboardDefines()), 'import.meta.url': '__url' },
    banner: { js: "(function (require, __url) { 'use strict';" },
    footer: { js: '})' },
    plugins: [{ name: 'apart', setup: ({ onResolve }) => onResolve({ filter }, elsewhere) }],
  });
}

/** Spares every run on this Node the parsing and compiling. Any other Node goes by the source. */
function writeBytecode() {
  const source = readFileSync('dist/main.cjs');
  setFlagsFromString('--no-lazy');
  const script = new Script(source.toString(), { filename: 'main.cjs' });
  // V8 takes bytecode only under the flags that it was saved under.
  setFlagsFromString('--lazy');
  const bytecode = script.createCachedData();
  writeFileSync('dist/main.bytecode', bytecode);
  return { by: `${process.version} ${process.platform} ${process.arch}`, crc: crc32(bytecode, crc32(source)) };
}

async function writeLauncher(compiled) {
  const write = (answers) =>
    build({
      entryPoints: ['src/cli/launcher.ts'],
      outfile: 'dist/trueup.js',
      format: 'esm',
      define: { ANSWERS: JSON.stringify(answers), COMPILED: JSON.stringify(compiled) },
    });
  const answer = (flag) => [flag, execFileSync(process.execPath, ['dist/trueup.js', flag], { encoding: 'utf8' })];
  await write([]);
  await write(['--help', '--version'].map(answer));
  chmodSync('dist/trueup.js', 0o755);
}

rmSync('dist', { recursive: true, force: true });
const [library, commands, packages] = await Promise.all([buildLibrary(), buildCommands(), buildPackages()]);
for (const { metafile } of [library, commands]) Object.keys(metafile.outputs).forEach(shareHiddenClasses);
checkLazyImports(library.metafile);
await writeLauncher(writeBytecode());
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', notices([library, commands, packages]));
if (!process.argv.includes('--no-types')) writeTypes();
