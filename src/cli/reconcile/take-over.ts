import { InvalidArgumentError } from 'commander';
import { OWNER, OWNER_HINT } from '../../model/app.js';

/** Reads one more `--take-over`. A misspelt owner would match nothing, and say nothing. */
export function collectOwner(value: string, earlier: string[] = []): string[] {
  if (!OWNER.test(value)) throw new InvalidArgumentError(`It must be ${OWNER_HINT}.`);
  return [...earlier, value];
}
