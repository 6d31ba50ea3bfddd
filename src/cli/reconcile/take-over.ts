import { InvalidArgumentError } from 'commander';
import { OWNER, OWNER_HINT } from '../../model/policy.js';

/** Reads one more `--take-over`. A misspelt owner is refused, since it would silently match nothing. */
export function collectOwner(value: string, earlier: string[] = []): string[] {
  if (!OWNER.test(value)) throw new InvalidArgumentError(`It must be ${OWNER_HINT}.`);
  return [...earlier, value];
}
