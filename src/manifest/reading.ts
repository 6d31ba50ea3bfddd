import { type Problem, TrueupError } from '../model/problem.js';
import { KUBECTL, type YamlDialect } from './dialect.js';
import { type AppBudget, Budget } from './limits.js';

const MAX_WARNINGS = 20;

/**
 * One file while it is parsed. Offsets are into `text`.
 * No message may quote a value: it could be a Secret's.
 */
export class Reading {
  readonly warnings: Problem[] = [];
  readonly budget: Budget;
  private counted = { offset: 0, line: 1 };

  constructor(
    readonly text: string,
    private readonly file: string,
    app?: AppBudget,
    readonly dialect: YamlDialect = KUBECTL,
  ) {
    this.budget = new Budget(file, app);
  }

  /** Counts from the last answer, so that a walk through the file stays linear. */
  lineAt(offset: number): number {
    const last = this.counted;
    const between = this.text.slice(Math.min(offset, last.offset), Math.max(offset, last.offset));
    let breaks = 0;
    for (let at = between.indexOf('\n'); at >= 0; at = between.indexOf('\n', at + 1)) breaks++;
    this.counted = { offset, line: last.line + Math.sign(offset - last.offset) * breaks };
    return this.counted.line;
  }

  placeAt(offset: number): string {
    return `${this.file}:${this.lineAt(Math.min(offset, this.text.trimEnd().length))}`;
  }

  error(message: string, offset: number, code = 'bad-yaml'): TrueupError {
    return new TrueupError(code, message, this.placeAt(offset));
  }

  /** `repeated` holds every key that this mapping has had twice. */
  duplicate(key: string, offset: number, repeated: ReadonlySet<string>, depth: number): void {
    // kubectl would take the second object alone, and the first would then be pruned.
    if (depth === 0 && repeated.has('kind') && repeated.has('metadata')) {
      throw this.error('kind and metadata are both given twice: is a "---" missing between two objects?', offset);
    }
    if (this.warnings.length >= MAX_WARNINGS) return;
    const message = `the key ${JSON.stringify(key.slice(0, 80))} is given twice; the last one counts`;
    this.warnings.push({ code: 'duplicate-key', message, source: this.placeAt(offset) });
  }
}
