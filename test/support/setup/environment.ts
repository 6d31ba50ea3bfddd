import { devNull } from 'node:os';
import { Agent, setGlobalDispatcher } from 'undici';
import { afterAll, vi } from 'vitest';
import { forgetSecrets } from '../../../src/log/secrets.js';
import { cleanUp, tempDir } from '../scratch.js';

// Only npm needs these authorities, and reading them adds a fifth to every run of the CLI.
process.env.TRUEUP_TEST_NPM_AUTHORITIES ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
delete process.env.NODE_EXTRA_CA_CERTS;

// No test may see the user's clusters, git set-up, proxies, keys or caches.
const PERSONAL =
  /^(GIT_|KUBERNETES_|SOPS_|HELM_|SSH_AUTH_SOCK$|TRUEUP_(?!TEST_)|SHARDS$|SHARD_ID$|(NO|FORCE)_COLOR$|(https?|all|no)_proxy$)/i;
for (const name of Object.keys(process.env)) if (PERSONAL.test(name)) delete process.env[name];

Object.assign(process.env, {
  KUBECONFIG: devNull,
  KUBECACHEDIR: tempDir(),
  XDG_CACHE_HOME: tempDir(),
  XDG_CONFIG_HOME: tempDir(),
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.invalid',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.invalid',
});

// Each fetch of a test takes a new connection, since a daemon soon closes an idle one: see keep-alive.ts.
setGlobalDispatcher(new Agent({ pipelining: 0 }));

// The next file runs in the same process.
afterAll(async () => {
  vi.useRealTimers();
  await cleanUp();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  forgetSecrets();
});
