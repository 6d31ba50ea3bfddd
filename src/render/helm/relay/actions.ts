// Finds function calls in Go template text. It knows just enough of the syntax to tell where a call starts and ends.

export interface FunctionCall {
  name: string;
  /** Where the name starts. */
  start: number;
  /** Just after the last argument. */
  end: number;
  /** The name is itself an argument, as `now` is in `date "2006" now`, or has a field after it. It takes no arguments then. */
  isOperand: boolean;
}

const TOKEN =
  /\s-\}\}|\}\}|\/\*[\s\S]*?\*\/|"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'|:=|[.$]?[\w\x80-\uffff]+|\S/g;
const COMMAND_FOLLOWS = new Set(['(', '|', ':=', '=', 'if', 'with', 'range']);

export interface Token {
  text: string;
  start: number;
  end: number;
}

/** The tokens between each `{{` and its `}}`. */
export function* actionsIn(text: string): Generator<Token[]> {
  const scanner = new RegExp(TOKEN);
  for (let open = text.indexOf('{{'); open >= 0; open = text.indexOf('{{', scanner.lastIndex)) {
    scanner.lastIndex = open + (/^-\s/.test(text.slice(open + 2, open + 4)) ? 3 : 2);
    const tokens: Token[] = [];
    let match = scanner.exec(text);
    for (; match && !/^(\s-)?\}\}$/.test(match[0]); match = scanner.exec(text)) {
      tokens.push({ text: match[0], start: match.index, end: scanner.lastIndex });
    }
    // Helm reports an action that is never closed.
    if (!match) return;
    yield tokens;
  }
}

function endOfCommand(tokens: Token[], first: number): number {
  let depth = 0;
  let end = 0;
  for (const token of tokens.slice(first)) {
    if (depth === 0 && (token.text === '|' || token.text === ')')) break;
    if (token.text === '(') depth++;
    if (token.text === ')') depth--;
    end = token.end;
  }
  return end;
}

/** The calls of the named functions, in order. */
export function callsIn(text: string, names: ReadonlySet<string>): FunctionCall[] {
  const calls: FunctionCall[] = [];
  for (const tokens of actionsIn(text)) {
    const first = ['template', 'block'].includes(tokens[0]?.text ?? '') ? 2 : 0;
    for (const [i, { text: name, start, end }] of tokens.entries()) {
      if (!names.has(name)) continue;
      const startsCommand = i === first || COMMAND_FOLLOWS.has(tokens[i - 1]?.text ?? '');
      const isOperand = !startsCommand || text[end] === '.';
      calls.push({ name, start, end: isOperand ? end : endOfCommand(tokens, i), isOperand });
    }
  }
  return calls;
}
