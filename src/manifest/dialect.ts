import { fromJsonNumber } from './number.js';
import { plainKey, plainValue, type Scalar } from './plain.js';

/** The points on which YAML parsers give the same text different meanings. */
export interface YamlDialect {
  /** An unquoted value. Undefined refuses it, with the message `badValue`. */
  value(text: string): Scalar | undefined;
  badValue: string;
  /** An unquoted key. Undefined refuses it, with the message `badKey`. */
  key(text: string): string | undefined;
  badKey: string;
  /** A number in a file that is JSON. Undefined refuses it. */
  jsonNumber(text: string): Scalar | undefined;
  /** Whether `<<` overrides the keys before it. */
  mergeOverrides: boolean;
  allowsTag(tag: string): boolean;
}

export const KUBECTL: YamlDialect = {
  value: plainValue,
  badValue: 'JSON has no infinity and no NaN; put the value in quotes',
  key: plainKey,
  badKey: 'a key cannot be null or an integer over 63 bits; put it in quotes',
  jsonNumber: fromJsonNumber,
  mergeOverrides: true,
  allowsTag: () => true,
};
