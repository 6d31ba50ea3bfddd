import type { Json, Path } from '../../../model/json.js';
import { isWhole } from './node.js';
import type { Findings, Schema } from './types.js';

type Numeric = number | bigint;

export const isNumeric = (value: Json | undefined): value is Numeric =>
  typeof value === 'number' || typeof value === 'bigint';

/** Undefined where the server's rounding decides. */
function isMultiple(value: Numeric, factor: number): boolean | undefined {
  if (isWhole(value)) return factor >= 1 && BigInt(value) % BigInt(factor) === 0n;
  const times = factor < 1 ? (1 / factor) * Number(value) : Number(value) / factor;
  if (Number.isSafeInteger(times)) return true;
  return Math.abs(times - Math.round(times)) <= Math.abs(times) * 1e-8 ? undefined : false;
}

/** The server compares a whole number exactly, and with the whole part of each limit. */
export function checkNumber(schema: Schema, value: Numeric, path: Path, findings: Findings): void {
  function limit(keyword: string): number | undefined {
    const given = schema[keyword];
    if (!isNumeric(given)) return undefined;
    if (!isWhole(value)) return Number(given);
    if (Number(given) < 2 ** 63 && Number(given) >= -(2 ** 63)) return Math.trunc(Number(given));
    // It overflows there, in a way that depends on the processor.
    findings.unjudged();
    return undefined;
  }
  const [least, most, factor] = [limit('minimum'), limit('maximum'), limit('multipleOf')];
  if (least !== undefined && (schema.exclusiveMinimum ? value <= least : value < least)) {
    findings.complain(path, `must be ${schema.exclusiveMinimum ? '>' : '>='} ${least}`);
  }
  if (most !== undefined && (schema.exclusiveMaximum ? value >= most : value > most)) {
    findings.complain(path, `must be ${schema.exclusiveMaximum ? '<' : '<='} ${most}`);
  }
  if (factor === undefined) return;
  const multiple = isMultiple(value, factor);
  if (multiple === undefined) findings.unjudged();
  else if (factor === 0) findings.complain(path, `must not be whole: the server rounds its multipleOf down to 0`);
  else if (!multiple) findings.complain(path, `must be a multiple of ${factor}`);
}
