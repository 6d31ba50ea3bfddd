// Versions and ranges as Helm, Flux and Argo CD read them. npm's semver differs: it has no "," or "!=", and admits a
// prerelease only beside a bound with the same three numbers.
import { FetchError } from './fetcher.js';

interface Version {
  numbers: bigint[];
  prerelease: string[];
}

/** `given` is how many of the numbers were written out: 2 in `1.2` and in `1.2.x`. */
type Bound = Version & { given: number };

const IDENTIFIERS = '[\\dA-Za-z-]+(?:\\.[\\dA-Za-z-]+)*';
const SUFFIX = `(?:-(${IDENTIFIERS}))?(?:\\+${IDENTIFIERS})?`;
const VERSION = new RegExp(`^v?(\\d+(?:\\.\\d+){0,2})${SUFFIX}$`);
const COMPARISON = new RegExp(`^(!=|>=|=>|<=|=<|~>|[=><~^])?v?((?:\\d+|[xX*])(?:\\.(?:\\d+|[xX*])){0,2})${SUFFIX}$`);
const MAX_RANGE_LENGTH = 512;

function versionOf(numbers: string[], prerelease: string | undefined): Version {
  return { numbers: [0, 1, 2].map((i) => BigInt(numbers[i] ?? 0)), prerelease: prerelease?.split('.') ?? [] };
}

function parseVersion(text: string): Version | undefined {
  const [, numbers, prerelease] = VERSION.exec(text) ?? [];
  return numbers === undefined ? undefined : versionOf(numbers.split('.'), prerelease);
}

/** Whether it has all three numbers, as a tag must to count as a version. */
export function isFullVersion(text: string): boolean {
  return VERSION.exec(text)?.[1]?.split('.').length === 3;
}

function order<T extends bigint | string>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

function compareIdentifiers(a: string | undefined, b: string | undefined): number {
  if (a === undefined || b === undefined) return a === undefined ? -1 : 1;
  const [aIsNumber, bIsNumber] = [/^\d+$/.test(a), /^\d+$/.test(b)];
  if (aIsNumber !== bIsNumber) return aIsNumber ? -1 : 1;
  return aIsNumber ? order(BigInt(a), BigInt(b)) : order(a, b);
}

/** By the first `count` numbers alone. */
function compareNumbers(a: Version, b: Version, count: number): number {
  const orders = a.numbers.slice(0, count).map((number, i) => order(number, b.numbers[i] ?? 0n));
  return orders.find(Boolean) ?? 0;
}

function comparePrereleases({ prerelease: a }: Version, { prerelease: b }: Version): number {
  if (a.length === 0 || b.length === 0) return Math.sign(b.length - a.length);
  const longer = a.length > b.length ? a : b;
  return longer.map((_, i) => compareIdentifiers(a[i], b[i])).find(Boolean) ?? 0;
}

function compare(a: Version, b: Version): number {
  return compareNumbers(a, b, 3) || comparePrereleases(a, b);
}

function fitsTilde(version: Version, bound: Bound): boolean {
  const isAny = bound.given % 3 === 0 && bound.numbers.every((number) => number === 0n);
  return compare(version, bound) >= 0 && (isAny || compareNumbers(version, bound, Math.min(bound.given, 2)) === 0);
}

/** Up to the first number that is not 0 must stay. */
function fitsCaret(version: Version, bound: Bound): boolean {
  const fixed = bound.numbers.findIndex((number, i) => number > 0n || i + 1 === bound.given) + 1 || 3;
  return compare(version, bound) >= 0 && compareNumbers(version, bound, fixed) === 0;
}

function fits(version: Version, operator: string, bound: Bound): boolean {
  const { given } = bound;
  const isPartial = given === 1 || given === 2;
  switch (operator) {
    case '!=':
      if (!isPartial) return compare(version, bound) !== 0;
      return compareNumbers(version, bound, given) !== 0 || (given === 2 && comparePrereleases(version, bound) !== 0);
    case '>':
      return (isPartial ? compareNumbers(version, bound, given) : compare(version, bound)) > 0;
    case '<':
      return compare(version, bound) < 0;
    case '>=':
    case '=>':
      return compare(version, bound) >= 0;
    case '<=':
    case '=<':
      return (given === 3 ? compare(version, bound) : compareNumbers(version, bound, given || 2)) <= 0;
    case '^':
      return fitsCaret(version, bound);
    case '~':
    case '~>':
      return fitsTilde(version, bound);
    default:
      return given === 3 ? compare(version, bound) === 0 : fitsTilde(version, bound);
  }
}

/** Comparisons that must all hold. A prerelease fits only if one of them names a prerelease. */
function parseComparisons(text: string): ((version: Version) => boolean) | undefined {
  const words = text
    .replace(/([^\s,]+)\s+-\s+([^\s,]+)/g, '>=$1 <=$2')
    .replace(/([=><~^])\s+/g, '$1')
    .trim()
    .split(/\s*,\s*|\s+/);
  const comparisons = words.flatMap((word) => {
    const [, operator = '', numbers, prerelease] = COMPARISON.exec(word) ?? [];
    if (numbers === undefined) return [];
    const given = numbers.replace(/[xX*].*/, '').match(/\d+/g) ?? [];
    return { operator, bound: { ...versionOf(given, prerelease), given: given.length } };
  });
  if (comparisons.length < words.length) return undefined;
  const admitsPrereleases = comparisons.some(({ bound }) => bound.prerelease.length > 0);
  return (version) =>
    (admitsPrereleases || version.prerelease.length === 0) &&
    comparisons.every(({ operator, bound }) => fits(version, operator, bound));
}

/** A test of versions; undefined if the text is not a range. */
export function parseRange(range: string): ((version: string) => boolean) | undefined {
  if (range.length > MAX_RANGE_LENGTH) return undefined;
  const alternatives = range.split('||').map(parseComparisons);
  if (alternatives.includes(undefined)) return undefined;
  return (text) => {
    const version = parseVersion(text);
    return !!version && alternatives.some((holds) => holds?.(version));
  };
}

/** Highest first, without those that have no version. Equal ones keep their order. */
function descending<T>(items: readonly T[], textOf: (item: T) => string): T[] {
  const versioned = items.flatMap((item) => {
    const version = parseVersion(textOf(item));
    return version ? { item, version } : [];
  });
  return versioned.sort((a, b) => compare(b.version, a.version)).map(({ item }) => item);
}

/** The item with the highest version in the range; of equal ones, the first. `what` names the list for the error. */
export function highestIn<T>(items: readonly T[], textOf: (item: T) => string, range: string, what: string): T {
  const inRange = parseRange(range);
  if (!inRange)
    throw new FetchError('bad-version', `"${range}" is not a version, or a range such as "1.x", of ${what}`);
  const sorted = descending(items, textOf);
  const found = sorted.find((item) => inRange(textOf(item)));
  if (found !== undefined) return found;
  const hint = sorted.length > 0 ? `the highest are ${sorted.slice(0, 3).map(textOf).join(', ')}` : 'it has none';
  throw new FetchError('unknown-version', `no version of ${what} fits "${range}": ${hint}`);
}
