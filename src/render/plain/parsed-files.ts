import { AppBudget } from '../../manifest/limits.js';
import { loadManifests } from '../../manifest/load.js';
import type { Rendering } from '../../model/app.js';
import type { TreeEntry } from '../../sources/tree.js';

/** About 5,000 objects. Most are those of a rendering that is in memory anyway. */
const MOST_BYTES = 8 * 2 ** 20;
const BYTES_PER_VALUE = 40;

/** Counts what one file takes of its app's budget. */
class Tally extends AppBudget {
  readonly spent = { values: 0, characters: 0 };

  constructor(private readonly app: AppBudget) {
    super();
  }

  override spend(values: number, characters: number, file?: string): void {
    this.app.spend(values, characters, file);
    this.spent.values += values;
    this.spent.characters += characters;
  }
}

interface ParsedFile {
  id: string;
  rendering: Rendering;
  spent: Tally['spent'];
}

function sizeOf({ spent }: ParsedFile): number {
  return spent.values * BYTES_PER_VALUE + spent.characters;
}

/** The latest content of each manifest file, so that a commit costs the reading of only the files that it changes. */
export class ParsedFiles {
  /** By path, least recently used first. */
  private readonly files = new Map<string, ParsedFile>();
  private bytes = 0;

  constructor(private readonly mostBytes = MOST_BYTES) {}

  /** The file's objects, if it is known. They count against the budget as if they had been parsed. */
  recall({ path, id }: Pick<TreeEntry, 'path' | 'id'>, budget: AppBudget): Rendering | undefined {
    const known = this.files.get(path);
    if (known?.id !== id) return undefined;
    budget.spend(known.spent.values, known.spent.characters, path);
    this.keep(path, known);
    return known.rendering;
  }

  async parse({ path, id }: Pick<TreeEntry, 'path' | 'id'>, bytes: Buffer, budget: AppBudget): Promise<Rendering> {
    const tally = new Tally(budget);
    const rendering = await loadManifests(bytes, path, tally);
    if (rendering.errors.length === 0) this.keep(path, { id, rendering, spent: tally.spent });
    return rendering;
  }

  private keep(file: string, parsed: ParsedFile): void {
    this.drop(file);
    if (sizeOf(parsed) > this.mostBytes) return;
    this.files.set(file, parsed);
    this.bytes += sizeOf(parsed);
    for (const oldest of this.files.keys()) {
      if (this.bytes <= this.mostBytes) return;
      this.drop(oldest);
    }
  }

  private drop(file: string): void {
    const parsed = this.files.get(file);
    if (parsed) this.bytes -= sizeOf(parsed);
    this.files.delete(file);
  }
}
