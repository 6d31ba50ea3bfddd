import { isIP } from 'node:net';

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

// The server forgives leading zeros.
const isAddress = (text: string): boolean => isIP(text) !== 0 || isIP(text.replace(/\b0+(?=\d)/g, '')) !== 0;

function isCidr(text: string): boolean {
  const [, address = '', bits = ''] = /^(.*)\/(\d+)$/.exec(text) ?? [];
  return isAddress(address) && Number(bits) <= (address.includes(':') ? 128 : 32);
}

const isUuid = matches(/^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/i);

/**
 * The server's string formats, which are not JSON Schema's: its `duration` is Go's, for one.
 * Where one of these differs from the server, it is the more forgiving.
 */
const FORMATS = new Map<string, (text: string) => boolean>([
  ['byte', matches(/^[A-Za-z0-9+/_-]*={0,2}$/)],
  ['cidr', isCidr],
  ['date', isDate],
  ['datetime', isDateTime],
  ['duration', matches(/^[+-]?0$|[\d.]\s*[A-Za-zµμ]/)],
  ['email', matches(/.@./)],
  ['hostname', matches(/^[^\s/:@_]{1,255}$/)],
  ['ipv4', (text) => isAddress(text) && text.includes('.')],
  ['ipv6', (text) => isAddress(text) && text.includes(':')],
  ['mac', matches(/^[0-9a-f]{2,4}([:.-][0-9a-f]{2,4})+$/i)],
  ['uri', matches(/^(\/|\*$|[A-Za-z][\w+.-]*:)/)],
  ['uuid', isUuid],
  ['uuid3', isUuid],
  ['uuid4', isUuid],
  ['uuid5', isUuid],
]);

/** Undefined for a format that is not known here. */
export function hasFormat(format: string, text: string): boolean | undefined {
  return FORMATS.get(format.replaceAll('-', ''))?.(text);
}
