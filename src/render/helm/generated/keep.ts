// Which remembered value each call of a new revision gets.
import { X509Certificate } from 'node:crypto';
import type { GeneratedValue, RememberedValue } from '../../../model/release.js';
import { type Generated, type GeneratorCall, type Recall, slotOf } from '../relay/calls.js';
import { type Place, storedPlace } from './places.js';

// Values that the chart no longer asks for are kept for a rollback, or a feature that is switched on again.
const MAX_UNUSED = 50;

type Places = ReadonlyMap<string, Place[]>;

/** A random name for a Job is there to run it at each upgrade, and a random pod annotation to restart the pods. */
export function isPerRevision({ generator }: GeneratorCall, places: Place[]): boolean {
  const namesJob = ({ desired, field }: Place): boolean =>
    ['Job', 'Pod'].includes(desired.resource.kind) && field.name === '/metadata/name';
  const rollsPods = ({ field }: Place): boolean => field.name.includes('/template/metadata/annotations/');
  return generator === 'ago' || places.some(namesJob) || (places.length > 0 && places.every(rollsPods));
}

/** In the last third of its life, as cert-manager has it. */
export function isExpiring(value: GeneratedValue, now: number): boolean {
  if (typeof value !== 'object') return false;
  const { validFrom, validTo } = new X509Certificate(value.Cert);
  const [from, to] = [Date.parse(validFrom), Date.parse(validTo)];
  return now > to - (to - from) / 3;
}

/** `calls` and `places` come from a run of the new revision in which every value was new. */
export function recallByPlace(remembered: RememberedValue[], calls: Generated[], places: Places): Recall {
  const unclaimed = new Set(remembered);
  const wanted = new Map([...places].map(([slot, found]) => [slot, found.map(storedPlace)]));
  const lines = new Set(calls.map(({ file, line }) => `${file} ${line}`));
  const sharesPlace = (slot: string, old: RememberedValue): boolean =>
    !!wanted.get(slot)?.some(([id, label]) => old.places.some((place) => place[0] === id && place[1] === label));
  const sharesField = (slot: string, old: RememberedValue): boolean =>
    !!wanted.get(slot)?.some(([id]) => old.places.some((place) => place[0] === id));

  return (call) => {
    const slot = slotOf(call);
    const here = places.get(slot) ?? [];
    if (isPerRevision(call, here)) return undefined;
    const needsKey = here.some(({ part }) => part === 'Key');
    const candidates = [...unclaimed]
      .filter(({ generator, args }) => generator === call.generator && args === call.args)
      .filter(({ value }) => !(needsKey && typeof value === 'object' && value.Key === ''))
      .sort((a, b) => Number(slotOf(b) === slot) - Number(slotOf(a) === slot));
    const free = candidates.filter((old) => ![...wanted.keys()].some((other) => sharesPlace(other, old)));
    // A value that is hashed or cut before it is printed has no place, so it goes by the line that makes it.
    const unplaced = free.filter((old) => here.length === 0 || old.places.length === 0);
    const match =
      candidates.find((old) => sharesPlace(slot, old)) ??
      free.find((old) => sharesField(slot, old)) ??
      unplaced.find(({ file, line }) => file === call.file && line === call.line) ??
      unplaced.find(({ file, line }) => file === call.file && !lines.has(`${file} ${line}`)) ??
      unplaced.find(({ file, line }) => line === call.line && !lines.has(`${file} ${line}`));
    if (match) unclaimed.delete(match);
    return match?.value;
  };
}

/** Repeats a run, call for call. */
export function recallBySlot(values: Generated[]): Recall {
  // Reversed, so that a value in use wins over an unused one from the same slot.
  const known = new Map(values.toReversed().map((call) => [slotOf(call) + call.args, call.value]));
  return (call) => known.get(slotOf(call) + call.args);
}

/** The values of this revision, and after them the earlier ones that nothing has replaced. */
export function valuesToRemember(calls: Generated[], places: Places, earlier: RememberedValue[]): RememberedValue[] {
  const textOf = ({ value }: Generated): string => JSON.stringify(value);
  const used = calls.map((call): RememberedValue => {
    const found = places.get(slotOf(call))?.map(storedPlace);
    return { ...call, places: found ?? earlier.find((old) => textOf(old) === textOf(call))?.places ?? [] };
  });
  const taken = new Set(used.flatMap((value) => [textOf(value), ...value.places.map(String)]));
  const unused = earlier.filter(
    (old) => old.places.length > 0 && ![textOf(old), ...old.places.map(String)].some((key) => taken.has(key)),
  );
  return [...used, ...unused.slice(0, MAX_UNUSED)];
}
