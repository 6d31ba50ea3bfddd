import { execFileSync } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startSandbox } from '../../src/sandbox/index.js';
import { findControlPlane } from '../../src/sandbox/programs.js';

// Each site logs in as a user of its own, so that the audit log tells its requests from those of tests that run beside it.
// The server reads its users once, hence a pool.
const POOL = 10_000;

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'None', users: ['admin', 'system:apiserver'] }, { level: 'Request' }],
};

/** A sandbox with an audit log and a pool of users. `info` is all that another process needs to use it. */
export async function startServer(options = {}) {
  const secret = randomBytes(12).toString('hex');
  const pool = (kind, groups) =>
    Array.from({ length: POOL }, (_, i) => ({ name: `${kind}-${i}`, token: `${secret}-${kind}-${i}`, groups }));
  const users = [...pool('site', ['system:masters']), ...pool('user', ['users'])];
  const sandbox = await startSandbox({ auditPolicy: AUDIT_POLICY, users, ...options });
  mkdirSync(join(sandbox.dir, 'claimed'));
  const { dir, server, caFile, token, kubeconfig, auditLog } = sandbox;
  return {
    sandbox,
    info: { dir, server, caFile, token, kubeconfig, auditLog, secret, controllers: options.controllers },
  };
}

/** A user that nobody else has: a `site` may do anything, a `user` nothing. */
export function claimUser(info, kind: 'site' | 'user') {
  for (;;) {
    const name = `${kind}-${randomInt(POOL)}`;
    try {
      writeFileSync(join(info.dir, 'claimed', name), '', { flag: 'wx' });
      return { name, token: `${info.secret}-${name}` };
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
  }
}

export async function startSharedServers() {
  const dir = mkdtempSync(join(tmpdir(), 'trueup-test-client-'));
  // It signs itself, so it is both the client's certificate and the authority that the servers trust.
  const client = { cert: join(dir, 'client.crt'), key: join(dir, 'client.key') };
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 30 -subj /O=system:masters/CN=certified'.split(' ');
  execFileSync('openssl', [...request, '-keyout', client.key, '-out', client.cert], { stdio: 'pipe' });
  const apiServerFlags = [`--client-ca-file=${client.cert}`];
  const { controllerManager } = await findControlPlane();
  const options = [{}, {}, ...(controllerManager ? [{ controllers: true }] : [])];
  const started = await Promise.all(options.map((each) => startServer({ apiServerFlags, ...each })));
  return {
    servers: started.map(({ info }) => ({ ...info, client })),
    async stop() {
      await Promise.all(started.map(({ sandbox }) => sandbox.stop()));
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
