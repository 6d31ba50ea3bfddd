import { type Context, createContext, Script } from 'node:vm';

const POSIX: Record<string, string> = {
  alnum: '0-9A-Za-z',
  alpha: 'A-Za-z',
  blank: '\\t ',
  digit: '0-9',
  lower: 'a-z',
  space: '\\t\\n\\v\\f\\r ',
  upper: 'A-Z',
  word: '\\w',
  xdigit: '0-9A-Fa-f',
};
const SPACE = '\\t\\n\\f\\r ';
const OUTSIDE_CLASS: Record<string, string> = {
  '.': '[^\\n]',
  '\\A': '^',
  '\\z': '$',
  '\\s': `[${SPACE}]`,
  '\\S': `[^${SPACE}]`,
  '(?P<': '(?<',
  '{': '\\{',
  '}': '\\}',
  ']': '\\]',
};

/** JavaScript refuses this escape, which leaves the pattern unjudged. */
const UNREADABLE = '\\Q';

function escapeInJs(token: string): string {
  if (/^\\[^0-9A-Za-z]$/.test(token)) return `\\u{${token.charCodeAt(1).toString(16)}}`;
  return /^\\[pP]\w$/.test(token) ? `${token.slice(0, 2)}{${token[2]}}` : token;
}

function inClass(token: string, group?: string, posix?: string, dash?: string): string {
  if (!group) return token === '\\S' ? UNREADABLE : token === ']' ? '\\]' : escapeInJs(token);
  const members = posix ? (Object.hasOwn(POSIX, posix) ? POSIX[posix] : UNREADABLE) : group === '\\s' ? SPACE : group;
  // After a class such as \w, RE2 takes a dash as itself.
  return `${members}${dash && '\\-'}`;
}

function classInJs(text: string): string {
  const body = text.slice(1, -1).replace(/(\[:(\^?\w+):\]|\\[wdsWD])(-?)|\\[pP]\w|\\.|\]/gs, inClass);
  return `[${body}]`;
}

const TOKEN = /\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\\[pP](?:\w|\{\w+\})|\\.|\(\?P<|\{\d+(?:,\d*)?\}|[.{}\]]/gs;

function compile(re2: string): RegExp | undefined {
  const anyCase = /^\^?\(\?i\)/.test(re2);
  const source = (anyCase ? re2.replace('(?i)', '') : re2).replace(TOKEN, (token) =>
    token.startsWith('[') ? classInJs(token) : (OUTSIDE_CLASS[token] ?? escapeInJs(token)),
  );
  try {
    return new RegExp(source, anyCase ? 'iu' : 'u');
  } catch {
    return undefined;
  }
}

/** Gives a test of Go patterns, whose answer is undefined when JavaScript cannot be sure to agree with Go. */
export function patternTester(): (re2: string, text: string) => boolean | undefined {
  const compiled = new Map<string, RegExp | undefined>();
  const script = new Script('pattern.test(text)');
  let context: Context | undefined;
  return (re2, text) => {
    if (!compiled.has(re2)) compiled.set(re2, compile(re2));
    const pattern = compiled.get(re2);
    if (!pattern || text.length <= 12) return pattern?.test(text);
    // RE2 never backtracks, so CRD authors write patterns that could keep JavaScript busy for years.
    context ??= createContext();
    try {
      return script.runInContext(Object.assign(context, { pattern, text }), { timeout: 500 }) === true;
    } catch {
      compiled.set(re2, undefined);
      return undefined;
    }
  };
}
