import { entriesOf, isObject, type Json } from '../model/json.js';
import { TrueupError } from '../model/problem.js';

// Each is far above real use, where the server takes no object over 3 MiB, and low enough to bound memory.

const MAX_FILE_BYTES = 64 * 2 ** 20;
export const MAX_DEPTH = 200;
/** In one file, with every alias expanded. */
const MAX_VALUES = 2_000_000;
const MAX_DOCUMENTS = 100_000;
const MAX_ALIASED_CHARACTERS = 32 * 2 ** 20;
/** In one document that needs the general parser, which keeps several objects for each token. */
export const MAX_TOKENS = 500_000;

export function overLimit(what: string, source?: string): TrueupError {
  return new TrueupError('limit-exceeded', what, source);
}

export const TOO_DEEP = `values are nested more than ${MAX_DEPTH} levels deep`;

export function checkSize(size: number, file: string): void {
  if (size > MAX_FILE_BYTES) throw overLimit(`the file is over ${MAX_FILE_BYTES / 2 ** 20} MiB; split it`, file);
}

/** For all the files of one app. kube-prometheus, with its CRDs, uses under a twentieth of either. */
const APP_LIMITS = { values: 3_000_000, characters: 128 * 2 ** 20 };

/** What one app has expanded to so far. Without it, many files that are each within their limits could fill the memory. */
export class AppBudget {
  private values = 0;
  private characters = 0;
  /** Set once a limit is passed. The app then has no objects, and nothing more of it need be read. */
  exceeded?: TrueupError;

  constructor(
    private readonly limits = APP_LIMITS,
    private readonly refusal?: string,
  ) {}

  spend(values: number, characters: number, file?: string): void {
    this.values += values;
    this.characters += characters;
    const { limits } = this;
    if (this.values <= limits.values && this.characters <= limits.characters) return;
    const most =
      this.values > limits.values
        ? `${limits.values / 1e6} million values`
        : `${limits.characters / 2 ** 20} MiB of text`;
    this.exceeded ??= overLimit(
      this.refusal ??
        `${file ? 'with this file' : 'with its variables filled in'} the app comes to over ${most}; split it into several apps`,
      file,
    );
    throw this.exceeded;
  }

  /** For a value that was not parsed under this budget, such as a program's output. */
  spendOn(value: Json, file: string): void {
    this.spend(1, typeof value === 'string' ? value.length : 0, file);
    if (Array.isArray(value)) for (const item of value) this.spendOn(item, file);
    for (const [key, member] of isObject(value) ? entriesOf(value) : []) {
      this.spend(0, key.length, file);
      this.spendOn(member, file);
    }
  }
}

/** A file that all apps read is kept in memory and counts for none of them, so its aliases may add little. */
export function budgetOfSharedFile(text: string): AppBudget {
  const limits = { ...APP_LIMITS, values: text.length + 1000 };
  return new AppBudget(limits, 'its aliases expand to far more values than the file has characters');
}

/** What one file has used of its limits. */
export class Budget {
  values = 0;
  private aliased = 0;
  private documents = 0;

  constructor(
    private readonly file: string,
    private readonly app?: AppBudget,
  ) {}

  /** Takes back what was spent since `values`, for a document that is to be read again. */
  rewind(values: number): void {
    this.app?.spend(values - this.values, 0, this.file);
    this.values = values;
  }

  spend(): void {
    this.app?.spend(1, 0, this.file);
    if (++this.values > MAX_VALUES) {
      throw overLimit(`the file holds or expands to over ${MAX_VALUES / 1e6} million values`, this.file);
    }
  }

  spendOnDocument(): void {
    if (++this.documents > MAX_DOCUMENTS)
      throw overLimit(`the file holds over ${MAX_DOCUMENTS} documents; split it`, this.file);
  }

  spendOnAlias(characters: number): void {
    this.spend();
    this.app?.spend(0, characters, this.file);
    this.aliased += characters;
    if (this.aliased > MAX_ALIASED_CHARACTERS) {
      throw overLimit(`the file's aliases expand to over ${MAX_ALIASED_CHARACTERS / 2 ** 20} MiB of text`, this.file);
    }
  }
}
