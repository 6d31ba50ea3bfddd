export const INT64_MAX = 2n ** 63n - 1n;
const INT64_MIN = -(2n ** 63n);

export function isInt64(value: bigint): boolean {
  return value >= INT64_MIN && value <= INT64_MAX;
}

/** An integer as the server keeps it: exact within int64, rounded to a double beyond. */
export function fromInteger(value: bigint): number | bigint {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) || !isInt64(value) ? rounded : value;
}

/** A whole double travels as its shortest digits, which the server then reads as an integer. */
export function fromFloat(value: number): number | bigint {
  if (value === 0) return 0;
  const size = Math.abs(value);
  return size > Number.MAX_SAFE_INTEGER && size < 1e19 ? fromInteger(BigInt(String(value))) : value;
}

/** A number in JSON's syntax. */
export function fromJsonNumber(text: string): number | bigint {
  return /^-?\d+$/.test(text) ? fromInteger(BigInt(text)) : fromFloat(Number(text));
}
