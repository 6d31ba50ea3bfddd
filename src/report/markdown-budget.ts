/** GitHub refuses a comment of over 65,536 characters. Counting bytes errs on the safe side, and leaves room for a footer. */
export const COMMENT_BYTES = 64_000;

export const bytes = (text: string): number => Buffer.byteLength(text);

/** The first whole lines that fit, and how many did not. */
export function firstLines(lines: string[], room: number): { kept: string[]; cut: number } {
  let left = room;
  const end = lines.findIndex((line) => {
    left -= bytes(line) + 1;
    return left < 0;
  });
  return end < 0 ? { kept: lines, cut: 0 } : { kept: lines.slice(0, end), cut: lines.length - end };
}

/** The most that any one may take for all to fit: small ones stay whole, and large ones share the rest equally. */
export function fairShare(sizes: number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return Math.max(0, share);
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}
