import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram, installAt, pathFolders } from '../../src/sandbox/install.js';
import { findControlPlane, programCache } from '../../src/sandbox/programs.js';
import { defer, mustRun, tempDir, writeFiles } from '../support/index.js';

function programsIn(dir, scripts = { etcd: '', 'kube-apiserver': '' }) {
  for (const [name, script] of Object.entries(scripts)) {
    writeFiles(dir, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(dir, name), 0o755);
  }
  return dir;
}

/** A machine with tar, no control plane, and an archive of one on a loopback server. */
async function bareMachine() {
  const bin = tempDir();
  for (const name of ['tar', 'gzip', 'cp', 'mkdir'])
    symlinkSync(findProgram(name, pathFolders(process.env)), join(bin, name));
  const cwd = tempDir();
  programsIn(join(cwd, 'controller-tools/envtest'));
  await mustRun(
    'tar',
    ['-czf', 'archive', 'controller-tools/envtest/etcd', 'controller-tools/envtest/kube-apiserver'],
    { cwd },
  );
  const bytes = readFileSync(join(cwd, 'archive'));
  const downloads = [];
  const server = createServer(({ url }, response) => {
    downloads.push(url);
    if (url === '/release') response.writeHead(302, { location: '/file' }).end();
    else response.writeHead(url === '/file' ? 200 : 404, { 'content-length': bytes.length }).end(bytes);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/release`;
  const archive = { url, sha512: createHash('sha512').update(bytes).digest('hex') };
  return { bin, env: { PATH: bin, XDG_CACHE_HOME: tempDir() }, archive, downloads };
}

test('KUBEBUILDER_ASSETS comes before the cache, and the cache before PATH', async () => {
  const { bin, env, archive } = await bareMachine();
  programsIn(bin);
  expect((await findControlPlane({ env, archive })).etcd).toBe(join(bin, 'etcd'));
  const cached = programsIn(join(programCache(env), 'kubernetes-1.34/bin'));
  expect((await findControlPlane({ env, archive })).etcd).toBe(join(cached, 'etcd'));
  const assets = programsIn(tempDir());
  expect((await findControlPlane({ env: { ...env, KUBEBUILDER_ASSETS: assets }, archive })).etcd).toBe(
    join(assets, 'etcd'),
  );
});

test('without conda the archive is downloaded, with progress, and only once', async () => {
  const { env, archive, downloads } = await bareMachine();
  const said = [];
  const found = await findControlPlane({ env, archive, onProgress: (line) => said.push(line) });
  expect(found.apiServer).toBe(join(programCache(env), 'kubernetes-1.34/bin/kube-apiserver'));
  expect(said).toEqual([`Downloading ${archive.url}`, 'Downloaded 100%']);
  expect(await findControlPlane({ env, archive })).toEqual(found);
  expect(downloads).toEqual(['/release', '/file']);
});

test('two first starts at once both get a whole installation', async () => {
  const { env, archive } = await bareMachine();
  const [first, second] = await Promise.all([findControlPlane({ env, archive }), findControlPlane({ env, archive })]);
  expect(first).toEqual(second);
  expect(readdirSync(programCache(env))).toEqual(['kubernetes-1.34']);
});

test('of several installations at once the first stays, since it may be running, and a broken one gives way', async () => {
  for (let round = 0; round < 20; round++) {
    const prefix = join(tempDir(), 'set');
    if (round % 2) writeFiles(prefix, { 'bin/leftover': '' });
    const install = async (_, i) => {
      await installAt(prefix, async (folder) => {
        mkdirSync(join(folder, 'bin'), { recursive: true });
        writeFileSync(join(folder, 'bin/etcd'), `copy ${i}`, { mode: 0o755 });
      });
      return readFileSync(join(prefix, 'bin/etcd'), 'utf8');
    };
    expect(new Set(await Promise.all(Array.from({ length: 6 }, install))).size).toBe(1);
    expect(readdirSync(join(prefix, 'bin'))).toEqual(['etcd']);
  }
});

test('an archive with the wrong checksum leaves nothing behind', async () => {
  const { env, archive } = await bareMachine();
  await expect(findControlPlane({ env, archive: { ...archive, sha512: '00' } })).rejects.toThrow(
    /checksum.*\n.*KUBEBUILDER_ASSETS/,
  );
  expect(readdirSync(programCache(env))).toEqual([]);
});

test('conda is preferred to the archive, and is kept to conda-forge', async () => {
  const { bin, env, archive, downloads } = await bareMachine();
  const source = programsIn(tempDir());
  mkdirSync(programCache(env), { recursive: true });
  programsIn(bin, { mamba: `echo "$@" > ${bin}/args; mkdir -p "$8"; cp -R ${source} "$8/bin"` });
  expect((await findControlPlane({ env, archive })).etcd).toContain(programCache(env));
  expect(readFileSync(join(bin, 'args'), 'utf8')).toMatch(/--override-channels --channel conda-forge .* etcd/);
  expect(downloads).toEqual([]);
});

test('when conda fails the archive is tried, and when both fail both are named', async () => {
  const { bin, env, archive } = await bareMachine();
  programsIn(bin, { micromamba: 'echo "no such package" >&2; exit 1' });
  const gone = { ...archive, url: `${archive.url}-gone` };
  await expect(findControlPlane({ env, archive: gone })).rejects.toThrow(
    /micromamba failed: no such package\n.*HTTP 404/,
  );
  expect((await findControlPlane({ env, archive })).etcd).toContain(programCache(env));
});
