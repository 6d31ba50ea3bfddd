import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { CLI, ROOT, type RunOptions, run } from './process.js';
import { defer } from './scratch.js';

// Node spends most of a short command on loading and compiling. So a process that has run one command runs the next
// one too. All of trueup's modules are evaluated anew each time, and only the packages keep their state.

const WARM_BUNDLE = `${ROOT}.cache/warm-cli.cjs`;
const MARKER = randomUUID();
const ENDING = new RegExp(`${MARKER}(\\d+)\\n$`);
const READ_AT_START = /^(NODE_|SSL_|TZ$)/;

const idle = [];

function startHost() {
  const host = spawn(process.execPath, [`${ROOT}test/support/warm-host.mjs`, WARM_BUNDLE, MARKER], {
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  for (const stream of [host.stdout, host.stderr]) stream.setEncoding('utf8');
  return host;
}

/** Runs the CLI to its end, with no site around it. */
export async function trueup(args: string[], options: RunOptions = {}) {
  const env = { ...process.env, ...options.env };
  if (options.input !== undefined || Object.keys(options.env ?? {}).some((name) => READ_AT_START.test(name)))
    return run(process.execPath, [CLI, ...args], options);

  let host = idle.pop();
  while (host && !host.connected) host = idle.pop();
  host ??= startHost();
  const output = { stdout: '', stderr: '' };
  let busy = true;
  defer(() => busy && host.kill('SIGKILL'));
  const ended = await new Promise((resolve, reject) => {
    host.on('error', reject).on('close', (status, signal) => resolve({ status, signal }));
    for (const name of ['stdout', 'stderr']) {
      host[name].on('data', (text) => {
        output[name] += text;
        const [out, err] = [output.stdout, output.stderr].map((all) => all.slice(-50).match(ENDING));
        if (out && err) resolve({ status: Number(out[1]), signal: null });
      });
    }
    host.send({ args, cwd: options.cwd ?? process.cwd(), env });
  });
  busy = false;
  host.removeAllListeners('close').removeAllListeners('error');
  for (const stream of [host.stdout, host.stderr]) stream.removeAllListeners('data');
  idle.push(host);
  const [stdout, stderr] = [output.stdout, output.stderr].map((text) => text.replace(ENDING, ''));
  return { ...ended, stdout, stderr, said: stdout + stderr };
}
