import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { startSharedServers } from '../servers.js';
import { buildWarmBundle } from './warm-bundle.js';

/** Builds the CLI, and starts the shared API servers unless TRUEUP_TEST_SERVERS names running ones. */
export default async function setup(project) {
  const running = process.env.TRUEUP_TEST_SERVERS;
  const [{ servers, stop }] = await Promise.all([
    running ? { servers: JSON.parse(readFileSync(running, 'utf8')), stop() {} } : startSharedServers(),
    promisify(execFile)(process.execPath, ['build.mjs', '--no-types']),
    buildWarmBundle(),
  ]);
  project.provide('servers', servers);
  return stop;
}
