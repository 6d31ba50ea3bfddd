import { once } from 'node:events';
import { registerSecret } from '../../../src/log/secrets.js';
import { TrueupError } from '../../../src/model/problem.js';
import { app, change, many, plan, realRun } from '../../report/outcomes.js';

// Stands in for src/cli/groups.ts: one command that does what real ones do only by accident or with a cluster.

const keepAlive = () => setInterval(() => {}, 1000);

const ACTS = {
  flags: ({ show, dryRun, clusters, configFile }) => show({ json: { dryRun, clusters, configFile } }),
  plan: (cli) => cli.report(plan(app({ changes: [change()] })), { exitCode: true }),
  flood: (cli) => keepAlive() && cli.report(plan(app({ changes: many(5000, (i) => change({ name: `web-${i}` })) }))),
  log({ log }) {
    registerSecret('hunter2');
    for (const level of ['debug', 'info', 'warn', 'error']) log.child({ app: 'shop' })[level]({}, 'saw hunter2');
  },
  bug: () => JSON.parse('null').field,
  stray: () => new Promise(() => void Promise.reject(new Error('nobody awaited this'))),
  stuck: () => new Promise(() => {}),
  late(cli) {
    cli.show({ json: {} });
    throw new TrueupError('late', 'failed after printing');
  },
  async slow(cli) {
    cli.progress({ app: 'shop', cluster: 'prod', phase: 'applying', done: 1, total: 2 });
    await new Promise((done) => setTimeout(done, 250));
    return cli.report(realRun(app({ changes: [change({ applied: true })] })));
  },
  async wait(cli) {
    keepAlive();
    cli.note('ready');
    await once(cli.signal, 'abort');
    return cli.report(
      realRun(app({ state: 'failed', changes: [change({ applied: true }), change({ name: 'db', applied: false })] })),
    );
  },
  deaf: (cli) => new Promise(() => keepAlive() && cli.note('ready')),
};

const spec = {
  define: (command) => command.argument('<act>').option('--reason <text>'),
  examples: [],
  outputs: ['text', 'json'],
  run: async (cli, { args: [act] }) => (await ACTS[act](cli)) ?? 0,
};

export const GROUPS = [
  {
    title: 'Probes',
    commands: [
      { name: 'probe', summary: 'misbehave', load: async () => ({ default: spec }) },
      { name: 'service', summary: 'misbehave for long', service: true, load: async () => ({ default: spec }) },
      { name: 'heavy', summary: 'must not be loaded', load: () => Promise.reject(new Error('loaded')) },
    ],
  },
];
