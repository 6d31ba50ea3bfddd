import { randomBytes } from 'node:crypto';
import { createReadStream, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { startSandbox } from '../src/sandbox/index.js';
import { Admin } from './admin.js';
import { launch } from './command.js';
import { delayed } from './delay.js';
import type { Bench } from './types.js';

const USER = 'bench';
const UNLOGGED_USER = 'bench-unlogged';

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', users: [USER] }, { level: 'None' }],
};

export interface Request {
  verb: string;
  requestURI: string;
  userAgent?: string;
  objectRef?: { resource?: string; namespace?: string; name?: string };
}

export interface RunOptions {
  status?: number;
  /** Fail if it writes anything. */
  readOnly?: boolean;
}

/** A fresh API server, and the commands that are measured against it. */
export interface Lab {
  server: string;
  kubeconfig: string;
  /** Another kubeconfig. `unlogged` spares the server the audit log, and then no request is counted. */
  kubeconfigFor(options: { server?: string; unlogged?: boolean }): string;
  admin: Admin;
  /** Gives a function that lists the requests since this call, from the server's audit log. */
  listen(): () => Promise<Request[]>;
  /** Runs a command and records it as the row `name`. */
  run(name: string, command: string[], options?: RunOptions): Promise<Request[]>;
}

export function isWrite({ verb, requestURI }: Request): boolean {
  // An access review is a question, though it is sent as a create.
  return !['get', 'list', 'watch'].includes(verb) && !/dryRun=|^\/apis\/authorization\./.test(requestURI);
}

async function requestsSince(auditLog: string, start: number): Promise<Request[]> {
  // The server logs a request just after it has answered.
  await sleep(100);
  const requests: Request[] = [];
  for await (const line of createInterface({ input: createReadStream(auditLog, { start }) })) {
    const { verb, requestURI, objectRef, userAgent, stage } = JSON.parse(line);
    if (stage === (verb === 'watch' ? 'ResponseStarted' : 'ResponseComplete'))
      requests.push({ verb, requestURI, objectRef, userAgent });
  }
  return requests;
}

export async function inLab(bench: Bench, work: (lab: Lab) => Promise<void>, delayMs = 0): Promise<void> {
  const users = [USER, UNLOGGED_USER].map((name) => ({
    name,
    token: randomBytes(16).toString('hex'),
    groups: ['system:masters'],
  }));
  const sandbox = await startSandbox({ auditPolicy: AUDIT_POLICY, users });
  const admin = new Admin(sandbox);
  const cable = delayMs ? await delayed(sandbox.server, delayMs) : undefined;
  const kubeconfigFor: Lab['kubeconfigFor'] = ({ server = (cable ?? sandbox).server, unlogged }) => {
    const file = join(bench.folder(), 'kubeconfig');
    const token = users[unlogged ? 1 : 0]?.token;
    const cluster = { server, 'certificate-authority': sandbox.caFile };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'lab',
      clusters: [{ name: 'lab', cluster }],
      users: [{ name: USER, user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: USER } }],
    };
    writeFileSync(file, JSON.stringify(config));
    return file;
  };

  const listen: Lab['listen'] = () => {
    const start = statSync(sandbox.auditLog, { throwIfNoEntry: false })?.size ?? 0;
    return () => requestsSince(sandbox.auditLog, start);
  };
  const run: Lab['run'] = async (name, command, { status, readOnly } = {}) => {
    const heard = listen();
    const sample = await launch(command, status).ended;
    const requests = await heard();
    const write = readOnly && requests.find(isWrite);
    if (write) throw new Error(`${name} should write nothing, but sent ${write.verb} ${write.requestURI}`);
    bench.record(name, { ...sample, requests: requests.length });
    return requests;
  };
  try {
    await work({ server: sandbox.server, kubeconfig: kubeconfigFor({}), kubeconfigFor, admin, listen, run });
  } finally {
    admin.close();
    cable?.close();
    await sandbox.stop();
  }
}
