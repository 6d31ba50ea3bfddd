import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { eventually } from './eventually.js';
import { defer } from './scratch.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = `${ROOT}dist/trueup.js`;

export interface RunOptions {
  cwd?: string;
  /** Added to the test's own; undefined removes. */
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
}

/** A process that runs beside the test, and is killed when the test ends. */
export function start(program: string, args: string[], { cwd, env, input }: RunOptions = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  child.stdin.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const said = () => output.stdout + output.stderr;
  let over = false;
  const exited = new Promise<{ status: number; signal: string; stdout: string; stderr: string; said: string }>(
    (resolve, reject) => {
      child.on('error', reject).on('close', (status, signal) => {
        over = true;
        resolve({ status, signal, ...output, said: said() });
      });
    },
  );
  defer(() => child.kill('SIGKILL'));

  /** The JSON log lines so far. */
  const logs = () =>
    [output.stdout, output.stderr]
      .flatMap((text) => text.split('\n').slice(0, -1))
      .filter((line) => line.startsWith('{"'))
      .map((line) => JSON.parse(line));

  async function until(find, wanted) {
    await eventually(() => find() || over).catch(() => {});
    if (!find()) throw new Error(`it ${over ? 'ended' : 'went on'} without saying ${wanted}:\n${said()}`);
    return find();
  }

  return {
    child,
    output,
    exited,
    said,
    logs,
    /** The first log entry whose `msg` fits, or that a function accepts. */
    waitForLog(wanted: string | RegExp | ((entry) => unknown)) {
      const fits = typeof wanted === 'function' ? wanted : ({ msg }) => msg?.match(wanted);
      return until(() => logs().find(fits), wanted);
    },
    waitForOutput: (pattern: RegExp) => until(() => said().match(pattern), pattern),
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}

/** Runs to the end. Any exit status is a result. */
export function run(program: string, args: string[], options?: RunOptions) {
  return start(program, args, options).exited;
}

/** Its stdout; throws unless it succeeds. */
export async function mustRun(program: string, args: string[], options?: RunOptions) {
  const { status, stdout, said } = await run(program, args, options);
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${status}:\n${said}`);
  return stdout;
}
