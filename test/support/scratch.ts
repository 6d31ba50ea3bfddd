import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished, TestRunner } from 'vitest';

const pending = [];

/** Runs when the current test ends or, outside a test, when the file does. */
export function defer(action: () => unknown) {
  const test = TestRunner.getCurrentTest();
  // Among concurrent tests there is no telling which one is calling.
  if (test && !test.concurrent) onTestFinished(async () => void (await action()));
  else pending.push(action);
}

export async function cleanUp() {
  for (const action of pending.splice(0).reverse()) await action();
}

/** An empty folder that goes when the run ends. */
export function tempDir() {
  return mkdtempSync(join(process.env.TRUEUP_TEST_SCRATCH, 'd-'));
}

/** A name that no other test has. */
export function unique(prefix = 't') {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

/** Text and bytes are written as they are, an object as one document, a list as many; null removes. */
export function writeFiles(dir: string, files: Record<string, unknown>) {
  for (const [path, content] of Object.entries(files)) {
    const file = join(dir, path);
    if (content === null) {
      rmSync(file, { recursive: true });
      continue;
    }
    mkdirSync(dirname(file), { recursive: true });
    const raw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(file, raw ? content : documents([content].flat()));
  }
  return dir;
}

function documents(values) {
  return values.map((value) => `${JSON.stringify(value, null, 2)}\n`).join('---\n');
}
