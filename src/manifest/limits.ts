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

export function overLimit(what: string, source: string): TrueupError {
  return new TrueupError('limit-exceeded', what, source);
}

export const TOO_DEEP = `values are nested more than ${MAX_DEPTH} levels deep`;

export function checkSize(size: number, file: string): void {
  if (size > MAX_FILE_BYTES) throw overLimit(`the file is over ${MAX_FILE_BYTES / 2 ** 20} MiB; split it`, file);
}

/** What one file has used of its limits. */
export class Budget {
  values = 0;
  private aliased = 0;
  private documents = 0;

  constructor(private readonly file: string) {}

  spend(): void {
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
    this.aliased += characters;
    if (this.aliased > MAX_ALIASED_CHARACTERS) {
      throw overLimit(`the file's aliases expand to over ${MAX_ALIASED_CHARACTERS / 2 ** 20} MiB of text`, this.file);
    }
  }
}
