import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { delimiter } from 'node:path';
import { messageOf, UsageError } from '../../model/problem.js';
import { type Sandbox, startSandbox } from '../../sandbox/index.js';
import { type Cli, type CommandSpec, EXIT } from '../command.js';
import { shellWord } from './shell-word.js';
import { untilStopped } from './stopped.js';

async function runInside(cli: Cli, sandbox: Sandbox, program: string, args: string[]): Promise<number> {
  // kubectl is installed beside the server. The user's own comes first.
  const PATH = [process.env.PATH, sandbox.programDir].filter(Boolean).join(delimiter);
  const child = spawn(program, args, {
    stdio: 'inherit',
    env: { ...process.env, PATH, KUBECONFIG: sandbox.kubeconfig },
  });
  cli.signal.addEventListener('abort', () => child.kill());
  const [status, signal] = (await once(child, 'exit').catch((error: unknown) => {
    throw new UsageError('usage', `cannot run "${program}": ${messageOf(error)}`);
  })) as [number | null, NodeJS.Signals];
  return status ?? 128 + constants.signals[signal];
}

export default {
  define(command) {
    command
      .argument('[command...]', 'after --: run this with KUBECONFIG set, then stop and exit as it did')
      .option('--controllers', 'also run kube-controller-manager and a simulated kubelet, so that workloads roll out');
  },
  examples: ['trueup sandbox', 'trueup sandbox --controllers -- bash', 'trueup sandbox -- trueup sync'],
  outputs: ['text', 'json'],
  async run(cli, command) {
    if (cli.dryRun) throw new UsageError('usage', 'sandbox has no dry run; put --dry-run after -- to pass it on');
    const sandbox = await startSandbox({
      controllers: command.opts().controllers === true,
      onProgress: cli.note,
      signal: cli.signal,
    });
    try {
      const { kubeconfig, server } = sandbox;
      const [program, ...args] = command.args;
      cli.note(`The sandbox is ready at ${server}.${program ? '' : ' Ctrl-C removes it. In another terminal:'}`);
      if (program) return await runInside(cli, sandbox, program, args);
      cli.show({
        json: { kubeconfig, server },
        text: () => `export KUBECONFIG=${shellWord(kubeconfig)}`,
      });
      await untilStopped(cli.signal);
      return EXIT.done;
    } finally {
      await sandbox.stop();
    }
  },
} satisfies CommandSpec;
