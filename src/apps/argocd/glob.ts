// Argo CD matches with several libraries, which differ in whether `*` crosses a slash and in whether braces count.

interface Dialect {
  /** `*` and `?` stop at a slash, and `**` does not. */
  bySteps?: boolean;
  braces?: boolean;
}

const PART = /\\.|\*+|\[[!^]?[^\]]+\]|[\s\S]/g;

export function globMatches(pattern: string, text: string, { bySteps, braces = true }: Dialect = {}): boolean {
  const any = bySteps ? '[^/]' : '.';
  let depth = 0;
  const source = pattern.replace(PART, (part) => {
    if (part.startsWith('*')) return part.length > 1 && braces ? '.*' : `${any}*`;
    if (part === '?') return any;
    if (part.length > 2) return part.replace(/^\[!/, '[^');
    if (braces && (part === '{' || (part === '}' && depth > 0))) {
      depth += part === '{' ? 1 : -1;
      return part === '{' ? '(?:' : ')';
    }
    if (depth > 0 && part === ',') return '|';
    return part.slice(-1).replace(/\W/, '\\$&');
  });
  try {
    return new RegExp(`^(?:${source})$`, 's').test(text);
  } catch {
    // To Argo CD too, a malformed pattern matches nothing.
    return false;
  }
}
