import { isIP } from 'node:net';

type Format = (text: string) => boolean | undefined;

const matches =
  (pattern: RegExp) =>
  (text: string): boolean =>
    pattern.test(text);

function isDate(text: string): boolean {
  const time = Date.parse(text);
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
}

function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t');
  return isDate(date) && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/.test(time);
}

// The server forgives leading zeros, and knows no zones.
const isAddress = (text: string): boolean =>
  !text.includes('%') && (isIP(text) !== 0 || isIP(text.replace(/\b0+(?=\d)/g, '')) !== 0);

function isCidr(text: string): boolean {
  const [, address = '', bits = ''] = /^(.*)\/(\d+)$/.exec(text) ?? [];
  return isAddress(address) && Number(bits) <= (address.includes(':') ? 128 : 32);
}

const uuid = (version = '[0-9a-f]', variant = '[0-9a-f]'): Format =>
  matches(new RegExp(`^[0-9a-f]{8}-?[0-9a-f]{4}-?${version}[0-9a-f]{3}-?${variant}[0-9a-f]{3}-?[0-9a-f]{12}$`, 'i'));

/** For a format with a large grammar: what is plainly good, and what is not plainly bad. */
const between =
  (good: RegExp, possible: RegExp): Format =>
  (text) =>
    possible.test(text) && (good.test(text) || undefined);

const GO_DURATION = /^[+-]?(0|((\d+(\.\d*)?|\.\d+)([nuµμm]?s|m|h))+)$/;
/** Failing that, one number with a known unit will do, anywhere in the text. */
const SPOKEN_DURATION = /\d\s*(([nuµm]?s|m|hr?|d|wk?)(?![a-zµ])|nano|micro|milli|sec|min|hour|day|week)/i;

const MAC = /^([0-9a-f]{2}([:-])[0-9a-f]{2}(\2[0-9a-f]{2})+|[0-9a-f]{4}(\.[0-9a-f]{4})+)$/i;
const PLAIN_URI = /^([a-z][a-z\d+.-]*:\/\/[\w.-]+(:\d+)?|(?=\/))([/?]([^%]|%[0-9a-f]{2})*)?$/i;

function isHostname(text: string): boolean {
  const labels = text.split('.');
  if (Buffer.byteLength(text) > 255 || labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  // A name with no dot may have a dash in second place only.
  if (labels.length === 1) return /^[\d\p{L}\p{S}]-?[\d\p{L}\p{S}]*$/u.test(text);
  return /^\p{L}{2,}$/u.test(labels.pop() ?? '') && labels.every(matches(/^(?!-)[-\d\p{L}\p{S}]+(?<!-)$/u));
}

/** The server's string formats, which are not JSON Schema's: its `duration` is Go's, for one. */
const FORMATS: ReadonlyMap<string, Format> = new Map<string, Format>([
  ['byte', (text) => text.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(text)],
  ['cidr', isCidr],
  ['date', isDate],
  ['datetime', isDateTime],
  ['duration', (text) => GO_DURATION.test(text) || SPOKEN_DURATION.test(text)],
  ['email', between(/^[\w+-]+(\.[\w+-]+)*@[\w-]+(\.[\w-]+)*$/, /.@./)],
  ['hostname', isHostname],
  ['ipv4', (text) => isAddress(text) && text.includes('.')],
  ['ipv6', (text) => isIP(text) === 6 && !text.includes('%')],
  ['mac', (text) => MAC.test(text) && [12, 16, 40].includes(text.replace(/\W/g, '').length)],
  ['uri', between(PLAIN_URI, /^(\/|\*$|[A-Za-z][A-Za-z\d+.-]*:(?!\/\/[^/?]*[ {}]))\P{Cc}*$/u)],
  ['uuid', uuid()],
  ['uuid3', uuid('3')],
  ['uuid4', uuid('4', '[89ab]')],
  ['uuid5', uuid('5', '[89ab]')],
]);

/** Undefined when only the server can tell. */
export function hasFormat(format: string, text: string): boolean | undefined {
  return FORMATS.get(format.replaceAll('-', ''))?.(text);
}
