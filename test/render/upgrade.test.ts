import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { findProgram } from '../../src/programs/run.js';
import { openRenderServices } from '../../src/render/index.js';
import { versionNumberIn } from '../../src/render/versions.js';
import { tempDir } from '../support/index.js';
import { configMap, project } from './project.js';

const MANIFEST = configMap('a', { by: 'release-0' });
const APPS = {
  kustomize: { 'app/kustomization.yaml': 'resources: [a.yaml]', 'app/a.yaml': MANIFEST },
  helm: { 'app/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0', 'app/templates/a.yaml': MANIFEST },
};

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance'] });
  return () => void vi.useRealTimers();
});

const aMinutePasses = () => vi.advanceTimersByTime(60_000);

/** Puts the real program behind a file that never changes, as snap and version managers do. */
async function behindShim(name) {
  const { resolve, home } = project(APPS[name]);
  const [real, bin, installed] = [await findProgram(name), join(home, 'bin'), join(home, 'installed')];
  mkdirSync(bin);
  writeFileSync(join(bin, name), `#!/bin/sh\n. '${installed}'\n`, { mode: 0o755 });
  vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
  const install = (release, onVersion) => {
    const script = `if [ "$1" = version ]; then ${onVersion}; else '${real}' "$@" | sed s/release-0/${release}/; fi`;
    writeFileSync(installed, script);
    aMinutePasses();
  };
  const renderWith = async (release, onVersion) => {
    install(release, onVersion);
    return (await (await resolve()).render()).resources[0].resource.data.by;
  };
  return { install, renderWith, resolve, shim: join(bin, name) };
}

describe.each(Object.keys(APPS))('what %s printed', (name) => {
  test('is kept for its version alone, also behind a shim', async () => {
    const { renderWith } = await behindShim(name);
    expect(await renderWith('first', 'echo 1')).toBe('first');
    expect(await renderWith('second', 'echo 2')).toBe('second');
    expect(await renderWith('not-run', 'echo 1')).toBe('first');
  });

  test('is not reused later when it will not tell its version', async () => {
    const { renderWith } = await behindShim(name);
    expect(await renderWith('first', 'exit 1')).toBe('first');
    expect(await renderWith('second', 'exit 1')).toBe('second');
  });
});

describe.each(Object.keys(APPS))('the version of %s', (name) => {
  const pinned = (version) => ({ kind: 'renderer', name, version });

  test('is an input, and an upgrade shows at the next rendering, behind a shim or in a new file', async () => {
    const { install, resolve, shim } = await behindShim(name);
    install('first', 'echo v1.0.0');
    const first = await resolve();
    expect(first.pins).toMatchObject([{ kind: 'git', version: first.revision }, pinned('v1.0.0')]);
    expect((await first.render()).inputKey).toBeUndefined();

    install('second', 'echo v2.0.0');
    const stale = await resolve();
    const rendering = await stale.render();
    expect([stale.inputKey, rendering.pins]).toEqual([first.inputKey, [pinned('v2.0.0')]]);
    expect(rendering.inputKey).not.toBe(first.inputKey);
    expect((await resolve()).inputKey).toBe(rendering.inputKey);

    install('second', 'exit 1');
    expect((await (await resolve()).render()).pins).toEqual([pinned('v2.0.0')]);

    install('first', 'echo v1.0.0');
    appendFileSync(shim, '# reinstalled\n');
    const reinstalled = await resolve();
    expect(reinstalled.inputKey).toBe(rendering.inputKey);
    expect((await reinstalled.render()).inputKey).toBe(first.inputKey);
    expect((await resolve()).inputKey).toBe(first.inputKey);
  });
});

test.each([
  ['version.BuildInfo{Version:"v3.19.0", GitCommit:"3d8990f", GoVersion:"go1.24.7"}\n', 'v3.19.0'],
  ['Client Version: v1.34.1\nKustomize Version: v5.7.1\n', 'v5.7.1'],
  ['(devel)\n', '(devel)'],
])('the version in %j is %s', (output, version) => expect(versionNumberIn(output)).toBe(version));

test.each(['helm', 'kustomize', 'kubectl'])('the real %s tells the same version each time', async (name) => {
  const renderer = { name, program: await findProgram(name) };
  const { versions } = openRenderServices(tempDir());
  const first = await versions.current(renderer);
  aMinutePasses();
  expect(await versions.current(renderer)).toEqual(first);
  expect(first.pin.version).toMatch(/^v?\d+\.\d+\.\d+/);
});
