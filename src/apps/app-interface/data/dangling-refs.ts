import { keyName } from '../../../config/faults.js';
import { isObject, type Json } from '../../../model/json.js';
import { childrenOf } from '../../../model/paths.js';
import { Fault, type FilePosition, within } from './fault.js';
import type { Data } from './load.js';

/** A schema or a template's variables may have a `$ref` of their own, which does not start at `data/`. */
function* refsIn(value: Json, place: FilePosition): Generator<[ref: string, place: FilePosition]> {
  const ref = isObject(value) ? value.$ref : undefined;
  if (typeof ref === 'string' && ref.startsWith('/')) yield [ref, place];
  else for (const [step, child] of childrenOf(value)) yield* refsIn(child, within(place, step));
}

/** The dangling references in fields and schemas that no integration reads. They block no sync. */
export function danglingRefs({ files, faults, referredTo }: Data): Fault[] {
  const spot = ({ file, path }: FilePosition): string => JSON.stringify([file, ...path]);
  const told = new Set(faults.map(({ place }) => spot(place)));
  return [...files.values()]
    .flatMap((file) => (file.fault ? [] : [...refsIn(file.raw, { file: file.path, path: [] })]))
    .filter(([ref, place]) => !referredTo(ref.replace(/#.*/s, '')) && !told.has(spot(place)))
    .map(
      ([ref, place]) =>
        new Fault('dangling-ref', `${keyName(place.path)} refers to ${ref}, which is not in data/`, place),
    );
}
