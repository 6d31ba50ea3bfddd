import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';

import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { tempDir } from '../../support/index.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const CLI = join(tempDir(), 'main.mjs');
const ENV = { PATH: process.env.PATH, TERM: 'xterm', SHELL: '/bin/sh' };

beforeAll(() =>
  build({
    entryPoints: [here('../../../src/cli/main.ts')],
    outfile: CLI,
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    plugins: [
      {
        name: 'probe',
        setup: ({ onResolve }) => onResolve({ filter: /^\.\/groups\.js$/ }, () => ({ path: here('probe.ts') })),
      },
    ],
  }),
);

const bash = (line, env = {}) =>
  spawnSync('bash', ['-o', 'pipefail', '-c', line.replace('trueup', `${process.execPath} ${CLI}`)], {
    encoding: 'utf8',
    env: { ...ENV, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    maxBuffer: 1e8,
  });

describe('flags', () => {
  it('work before and after the command', () => {
    const { stdout } = bash(
      'trueup --cluster a --no-dry-run --config x.toml probe flags --dry-run --cluster b -o json',
      { TRUEUP_CONFIG: 'env.toml' },
    );
    expect(JSON.parse(stdout)).toEqual({
      version: 1,
      ok: true,
      errors: [],
      dryRun: true,
      clusters: ['a', 'b'],
      configFile: 'x.toml',
    });
  });

  it('fall back on the environment, and the last of two opposites wins', () => {
    const { stdout } = bash('trueup --dry-run --output=json probe flags --no-dry-run', { TRUEUP_CONFIG: 'env.toml' });
    expect(JSON.parse(stdout)).toMatchObject({ dryRun: false, clusters: [], configFile: 'env.toml' });
  });

  it.each([
    ['probe log', ['warn', 'error']],
    ['service log', ['info', 'warn', 'error']],
    ['service log --log-level WARNING', ['warn', 'error']],
    ['--log-level Critical probe log', ['error']],
  ])('"%s" logs %j, redacted, to stderr', (args, levels) => {
    const lines = bash(`trueup ${args}`).stderr.trim().split('\n');
    expect(lines.map((line) => JSON.parse(line))).toMatchObject(
      levels.map((level) => ({ level, app: 'shop', msg: 'saw ***' })),
    );
  });
});

it('shows help without loading a command', () => {
  expect(bash('trueup --help')).toMatchObject({
    status: 0,
    stderr: '',
    stdout: expect.stringMatching(/Probes:\n +probe +misbehave/),
  });
});

describe('a failure', () => {
  it.each([
    ['', 2, 'no command given'],
    ['prob', 2, "unknown command 'prob' (did you mean probe?)"],
    ['probe flags --dryrun', 2, "unknown option '--dryrun' (did you mean --dry-run?)"],
    ['probe flags --reason $UNSET --dry-run', 2, "'--reason <text>' argument missing"],
    ['probe flags --cluster ""', 2, '--cluster is empty'],
    ['--log-level loud probe flags', 2, 'not "loud"'],
    ['probe bug', 1, 'Cannot read properties of null'],
    ['probe stray', 1, 'nobody awaited this'],
    ['probe stuck', 1, 'stopped before it had finished'],
  ])('of "%s" gives status %d, one JSON document and no stack', (args, status, message) => {
    const run = bash(`trueup ${args} --output json`);
    expect(run.status).toBe(status);
    expect(JSON.parse(run.stdout)).toMatchObject({
      version: 1,
      ok: false,
      apps: [],
      errors: [{ message: expect.stringContaining(message) }],
    });
    expect(run.stderr).toContain(message);
    expect(run.stderr).not.toMatch(/^\s+at /m);
  });

  it('after the output adds no second document', () => {
    const { status, stdout, stderr } = bash('trueup probe late -o json');
    expect([status, JSON.parse(stdout).version, stderr]).toEqual([1, 1, 'error: failed after printing\n']);
  });

  it('in Markdown gives the cause, and makes no claim about what was applied', () => {
    expect(bash('trueup probe flags -o markdown').stdout).toBe(
      '### trueup: failed\n\n`probe has no markdown output`\n',
    );
  });

  it('names a format that the command cannot print', () => {
    expect(bash('trueup probe flags -o markdown')).toMatchObject({
      status: 2,
      stderr: 'error: probe has no markdown output\n',
    });
  });
});

describe('output', () => {
  it('arrives whole through a slow pipe, and open handles do not delay the exit', () => {
    const { status, stdout } = bash('trueup probe flood -o json | (sleep 0.5; cat)');
    expect([status, JSON.parse(stdout).apps[0].changes.length]).toEqual([0, 5000]);
  });

  it('may be cut off by its reader', () => {
    expect(bash('trueup probe flood | head -c 4')).toMatchObject({ status: 0, stdout: 'shop', stderr: '' });
  });

  it('that cannot be written is a failure', () => {
    expect(bash('trueup probe flood 1< /dev/null')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('cannot write the output'),
    });
  });

  it('has neither colour nor progress in a pipe, unless colour is forced', () => {
    const { stdout, stderr } = bash('trueup probe slow');
    expect([stdout.includes('\x1b'), stderr]).toEqual([false, '']);
    expect(bash('trueup probe plan', { FORCE_COLOR: '1' })).toMatchObject({
      status: 3,
      stdout: expect.stringContaining('\x1b[32m+'),
    });
  });

  it('has both on a terminal, erases the progress, and obeys NO_COLOR', () => {
    const line =
      process.platform === 'darwin'
        ? 'script -q /dev/null trueup probe slow'
        : 'script -qec "trueup probe slow" /dev/null';
    expect(bash(line).stdout).toContain('shop on prod: applying 1/2\r\x1b[K\x1b[1mshop');
    expect(bash(line, { NO_COLOR: '1' }).stdout).toContain('applying 1/2\r\x1b[Kshop on prod at');
  });
});

describe('a signal', () => {
  async function started(act) {
    const child = spawn(process.execPath, [CLI, 'probe', act], { env: ENV });
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child.stderr, 'data');
    return child;
  }

  it.each(['SIGINT', 'SIGTERM'] as const)('%s ends in a report of what was and was not applied', async (signal) => {
    const child = await started('wait');
    child.kill(signal);
    const [stdout, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    expect(stdout).toMatch(
      /updated Deployment shop\/web.*did not update Deployment shop\/db.*Interrupted\. Updated 1\./s,
    );
    expect(status).toBe(1);
  });

  it('that is repeated quits at once', async () => {
    const child = await started('deaf');
    await expect.poll(() => child.kill('SIGINT') || child.exitCode, { timeout: 60_000, interval: 100 }).toBe(130);
  });
});
