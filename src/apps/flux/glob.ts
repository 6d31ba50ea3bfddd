// Go's `path.Match`, which Flux uses for ignore files, copy patterns and `${name#pattern}`.

const TOKEN = /\[\^?(?:\\.|[^\]\\])+\]|\\.|./gsu;

function fitsOne(token: string, char: string): boolean {
  if (token === '?') return true;
  if (!token.startsWith('[')) return char === token.replace(/^\\/, '');
  const negated = token.startsWith('[^');
  const ranges = [...token.slice(negated ? 2 : 1, -1).matchAll(/\\?(.)(?:-\\?(.))?/gsu)];
  return negated !== ranges.some(([, low = '', high = low]) => low <= char && char <= high);
}

/** A slash is a character like any other, so a path is matched step by step. */
export function globMatcher(pattern: string): (text: string) => boolean {
  if (!/[*?[\\]/.test(pattern)) return (text) => text === pattern;
  const tokens = pattern.match(TOKEN) ?? [];
  return (text) => {
    const chars = [...text];
    let [next, star, resume] = [0, -1, 0];
    for (let at = 0; at < chars.length; ) {
      const token = tokens[next];
      if (token === '*') [star, resume] = [next++, at];
      else if (token !== undefined && fitsOne(token, chars[at] ?? '')) [next, at] = [next + 1, at + 1];
      else if (star < 0) return false;
      else [next, at] = [star + 1, ++resume];
    }
    return tokens.slice(next).every((token) => token === '*');
  };
}
