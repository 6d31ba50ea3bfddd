import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { findProgram } from '../../src/programs/run.js';
import { versionOf } from '../../src/programs/version.js';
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
  const { render, home } = project(APPS[name]);
  const [real, bin, installed] = [await findProgram(name), join(home, 'bin'), join(home, 'installed')];
  mkdirSync(bin);
  writeFileSync(join(bin, name), `#!/bin/sh\n. '${installed}'\n`, { mode: 0o755 });
  vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
  return async (release, onVersion) => {
    const script = `if [ "$1" = version ]; then ${onVersion}; else '${real}' "$@" | sed s/release-0/${release}/; fi`;
    writeFileSync(installed, script);
    aMinutePasses();
    return (await render()).object('a').data.by;
  };
}

describe.each(Object.keys(APPS))('what %s printed', (name) => {
  test('is kept for its version alone, also behind a shim', async () => {
    const renderWith = await behindShim(name);
    expect(await renderWith('first', 'echo 1')).toBe('first');
    expect(await renderWith('second', 'echo 2')).toBe('second');
    expect(await renderWith('not-run', 'echo 1')).toBe('first');
  });

  test('is not reused later when it will not tell its version', async () => {
    const renderWith = await behindShim(name);
    expect(await renderWith('first', 'exit 1')).toBe('first');
    expect(await renderWith('second', 'exit 1')).toBe('second');
  });
});

test.each(['helm', 'kustomize', 'kubectl'])('the real %s tells the same version each time', async (name) => {
  const program = await findProgram(name);
  const first = await versionOf(program);
  aMinutePasses();
  expect(await versionOf(program)).toEqual(first);
});
