import { groupBy } from '../../../model/memo.js';
import { Fault, type FilePosition, ifValid, invalidateField, within } from './fault.js';

/** A fault for each record whose key another one has too. */
export function duplicates<T extends { place: FilePosition }>(
  records: T[],
  field: keyof T & string,
  describe: (record: T) => string | undefined,
): Map<T, Fault> {
  const faults = new Map<T, Fault>();
  for (const [what, group] of groupBy(records, (record) => ifValid(() => describe(record)) ?? '')) {
    if (!what || group.length < 2) continue;
    for (const [i, record] of group.entries()) {
      const other = group[i === 0 ? 1 : 0]?.place.file;
      faults.set(record, new Fault('duplicate', `${what} is also defined in ${other}`, within(record.place, field)));
    }
  }
  return faults;
}

/** Of two records with one name neither can be trusted, so reading the name of either throws. */
export function invalidateDuplicates<T extends { place: FilePosition; name: string }>(
  records: T[],
  describe: (record: T) => string,
): Fault[] {
  const faults = duplicates(records, 'name', describe);
  for (const [record, fault] of faults) invalidateField(record, 'name', fault);
  return [...faults.values()];
}
