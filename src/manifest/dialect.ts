import { fromJsonNumber } from './number.js';
import { plainKey, plainValue, type Scalar } from './plain.js';

export const STANDARD = 'tag:yaml.org,2002:';

/** The points on which YAML parsers give the same text different meanings. */
export interface YamlDialect {
  /** An unquoted value, or one whose tag names a type. Undefined refuses it, with the message `badValue`. */
  value(text: string, tag?: string): Scalar | undefined;
  badValue: string;
  /** The same for a key. Undefined refuses it, with the message `badKey`. */
  key(text: string, tag?: string): string | undefined;
  badKey: string;
  /** A number in a file that is JSON. Undefined refuses it. */
  jsonNumber(text: string): Scalar | undefined;
  /** Whether `<<` overrides the keys before it. */
  mergeOverrides: boolean;
  /** Whether a scalar under the bare tag `!` is read as an unquoted one, and not as a string. */
  bareTagResolves: boolean;
  allowsTag(tag: string): boolean;
}

export const KUBECTL: YamlDialect = {
  value: plainValue,
  badValue: 'JSON has no infinity and no NaN; put the value in quotes',
  key: plainKey,
  badKey: 'a key cannot be null or an integer over 63 bits; put it in quotes',
  jsonNumber: fromJsonNumber,
  mergeOverrides: true,
  bareTagResolves: false,
  allowsTag: () => true,
};
