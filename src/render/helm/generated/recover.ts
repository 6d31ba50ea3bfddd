// Reads generated values back from live objects, when none are remembered: the objects were made by Helm, by another
// tool or by an earlier trueup, or the Secret with the remembered values is lost.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { compareSync } from 'bcryptjs';
import { type Json, listAt, stringAt } from '../../../model/json.js';
import type { GeneratedValue } from '../../../model/release.js';
import { isSecret } from '../../../model/resource.js';
import { type Generated, type Recall, slotOf } from '../relay/calls.js';
import { CA_ARGUMENT } from '../relay/rewrite.js';
import type { LiveObjects } from './live.js';
import { layersOf, type Place, partsOf } from './places.js';

const CONTEXT_LENGTHS = [200, 24, 8];

function escaped(text: string): string {
  return text.replace(/\W/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Ever less of the text around the value must fit, since the same commit may have changed some of it. */
function patternsFor({ before, after }: Place, sample: string): RegExp[] {
  const isPem = sample.startsWith('-----');
  const shape = isPem ? '(-----BEGIN[^-]+-----[^-]+-----END[^-]+-----)' : `([ -~]{${sample.length}})`;
  const left = (length: number): string =>
    before.length <= length && before[0] !== '\0'
      ? `^${escaped(before)}`
      : escaped(before.slice(-length).replace('\0', ''));
  const right = (length: number): string =>
    (isPem ? '\\n?' : '') +
    (after.length <= length && !after.endsWith('\0')
      ? `${escaped(after)}$`
      : escaped(after.slice(0, length).replace('\0', '')));
  const word = isPem ? shape : `([\\w+/=$.:-]{${sample.length}})`;
  return [
    ...CONTEXT_LENGTHS.map((length) => left(length) + shape + right(length)),
    ...CONTEXT_LENGTHS.flatMap((length) => [
      ...(before ? [`${left(length)}${word}(?![A-Za-z0-9])`] : []),
      ...(after ? [`(?<![A-Za-z0-9])${word}${right(length)}`] : []),
    ]),
  ].map((source) => new RegExp(source, 'g'));
}

function readBack(place: Place, sample: string, live: LiveObjects): string | undefined {
  const texts = live.texts(place.desired, place.field).flatMap((text) => layersOf(text)[place.depth] ?? []);
  const finish = (text: string): string => (sample.startsWith('-----') ? `${text.trim()}\n` : text);
  // A whole field is taken whatever its length: it may be a password that was set by hand, and is in use.
  if (!place.before && !place.after && texts.length === 1) return texts[0] ? finish(texts[0]) : undefined;
  for (const pattern of patternsFor(place, sample)) {
    const found = new Set(texts.flatMap((text) => [...text.matchAll(pattern)].map(([, value = '']) => value)));
    if (found.size === 1) return finish([...found].join());
  }
  return undefined;
}

/** Where copies disagree, the one in a Secret wins. */
function liveValue({ value }: Generated, places: Place[], live: LiveObjects): GeneratedValue | undefined {
  const secretsFirst = places.toSorted(
    (a, b) => Number(isSecret(b.desired.resource)) - Number(isSecret(a.desired.resource)),
  );
  const [first, Key] = partsOf(value).map(([part, sample]) =>
    secretsFirst
      .filter((place) => place.part === part)
      .map((place) => readBack(place, sample, live))
      .find((text) => text !== undefined),
  );
  if (first === undefined || typeof value === 'string') return first;
  if (typeof value === 'number') return Number.isInteger(Number(first)) ? Number(first) : undefined;
  // Most charts throw their CA's key away.
  return Key === undefined && places.some(({ part }) => part === 'Key') ? undefined : { Cert: first, Key: Key ?? '' };
}

function certificateFits(generator: string, args: Json[], { Cert, Key }: { Cert: string; Key: string }): boolean {
  const certificate = new X509Certificate(Cert);
  if (Key && !certificate.checkPrivateKey(createPrivateKey(Key))) return false;
  if (generator.endsWith('WithKey') && !certificate.checkPrivateKey(createPrivateKey(String(args.at(-1)))))
    return false;
  if (generator.startsWith('genCA')) return certificate.ca;
  const names = new Set(certificate.subjectAltName?.split(', '));
  const hasNames =
    certificate.subject.split('\n').includes(`CN=${args[0]}`) &&
    listAt(args, 1).every((address) => certificate.checkIP(String(address))) &&
    listAt(args, 2).every((name) => names.has(`DNS:${name}`));
  const ca = stringAt(args, CA_ARGUMENT, 'Cert');
  return hasNames && (!ca || certificate.verify(new X509Certificate(ca).publicKey));
}

/** Whether the generator could have returned this for these arguments. Git may have changed them since. */
function fits(generator: string, args: Json[], value: GeneratedValue): boolean {
  try {
    if (typeof value === 'object') return certificateFits(generator, args, value);
    const text = String(value);
    if (generator === 'bcrypt') return compareSync(String(args[0]), text);
    if (generator === 'htpasswd')
      return text.startsWith(`${args[0]}:`) && compareSync(String(args[1]), text.slice(text.indexOf(':') + 1));
    if (generator === 'shuffle') return [...text].sort().join() === [...String(args[0])].sort().join();
    // A new ciphertext of the same text does no harm, and an old one of another text would.
    return generator !== 'encryptAES';
  } catch {
    // It is no certificate, key or hash.
    return false;
  }
}

/** `calls` and `places` come from a run in which every value was new. */
export function recallFromLive(calls: Generated[], places: ReadonlyMap<string, Place[]>, live: LiveObjects): Recall {
  const values = new Map(calls.map((call) => [slotOf(call), liveValue(call, places.get(slotOf(call)) ?? [], live)]));
  return (call, args) => {
    const value = values.get(slotOf(call));
    return value !== undefined && fits(call.generator, args, value) ? value : undefined;
  };
}
