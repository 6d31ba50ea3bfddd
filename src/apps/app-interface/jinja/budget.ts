import { fail } from './error.js';
import type { Value } from './values.js';

// The API server takes no object over 1.5 MiB.
const LONGEST = 2 ** 21;
const WORK = 4_000_000;
const CHARACTERS_A_UNIT = 8;
const DEEPEST = 100;
// Work is counted, so that a template fails alike on every machine. The clock only backs that up.
const DEADLINE_MS = 20_000;

/** Call it before making something whose size is a product of its inputs. */
export function allowSize(size: number): void {
  if (size > LONGEST) fail('the template makes a value that is too large');
}

/** Looking for one string in another can cost the product of their lengths. */
export function allowSearch(text: string, sought: string): void {
  allowSize((text.length * sought.length) / 512);
}

/** What one rendering may spend, in time and memory alike. */
export class Budget {
  private left = WORK;
  private readonly deadline = performance.now() + DEADLINE_MS;

  spend(units: number): void {
    this.left -= units;
    if (this.left < 0) fail('the template does too much work');
  }

  /** Pays for a whole value, so that whatever walks it afterwards is bounded, even if it holds itself. */
  weigh<T extends Value>(value: T, depth = 0): T {
    if (depth > DEEPEST) fail('a value is nested too deeply');
    if (depth === 0 && performance.now() > this.deadline) fail('the template runs for too long');
    this.spend(1);
    if (typeof value === 'string') {
      allowSize(value.length);
      this.spend(value.length / CHARACTERS_A_UNIT);
    } else if (typeof value === 'bigint') {
      if (BigInt.asIntN(256, value) !== value) fail('the template makes a number that is too large');
    } else if (Array.isArray(value)) {
      for (const item of value) this.weigh(item, depth + 1);
    } else if (value instanceof Map) {
      for (const [key, item] of value.entries()) {
        this.weigh(key, depth + 1);
        this.weigh(item, depth + 1);
      }
    }
    return value;
  }
}
