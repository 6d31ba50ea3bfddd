import { type Json, type JsonObject, setOwn } from '../model/json.js';
import { KUBECTL, type YamlDialect } from './dialect.js';
import { LONGEST_PLAIN_KEY } from './json.js';
import { type Budget, MAX_DEPTH } from './limits.js';
import { blockScalar, doubleQuoted, foldLines, singleQuoted } from './scalars.js';

// The YAML that nearly all manifests are written in, read many times faster than the general parser can.
// It reports nothing: at an anchor, a tag, a tab, a duplicate key or any mistake it gives up.
// The benchmark's `yaml-readers` case shows what it saves.

const GIVE_UP = Symbol('give up');

// `\s` takes in the no-break space, so a key that starts with one is left to the general parser.
const PLAIN_START = /[^\s?:,[\]{}#&*!|>'"%@`-]|-[^\s,[\]{}]/y;
const PLAIN_STOP = /[\n\t]|:[ \n]| #/g;
const FLOW_PLAIN_STOP = /[\n\t,[\]{}?]|:[\s,[\]{}]| #/g;
const DOUBLE_QUOTE_STOP = /\\.|"/gs;
const SINGLE_QUOTE_STOP = /''?/g;
const BLOCK_HEADER = /^[|>](?:[-+]?[1-9]?|[1-9][-+])(?= *$| +#)/;

function orGiveUp<T>(value: T | undefined): T {
  if (value === undefined) throw GIVE_UP;
  return value;
}

function giveUpUnless(condition: boolean): void {
  if (!condition) throw GIVE_UP;
}

class FastReader {
  private at = 0;
  private lineStart = 0;
  /** The column of the current line's first character; -1 at the end. */
  private indent = 0;

  constructor(
    private readonly text: string,
    private readonly budget: Budget,
    private readonly dialect: YamlDialect,
  ) {}

  document(): Json {
    this.toContent(0);
    const value = this.indent < 0 ? null : this.block(-1, 0);
    giveUpUnless(this.indent < 0);
    return value;
  }

  private skipSpaces(): string {
    while (this.text.charCodeAt(this.at) === 32) this.at++;
    return this.text.charAt(this.at);
  }

  /** From the start of a line to the first that is neither blank nor a comment. */
  private toContent(lineStart: number): void {
    for (this.at = lineStart; this.at < this.text.length; this.at = this.text.indexOf('\n', this.at) + 1) {
      this.lineStart = this.at;
      const char = this.skipSpaces();
      this.indent = this.at - this.lineStart;
      if (char !== '\n' && char !== '#') return;
    }
    this.indent = -1;
  }

  private atLineEnd(): boolean {
    const char = this.skipSpaces();
    return char === '\n' || (char === '#' && this.text[this.at - 1] === ' ');
  }

  private nextLine(): void {
    giveUpUnless(this.atLineEnd());
    this.toContent(this.text.indexOf('\n', this.at) + 1);
  }

  private atMark(mark: '-' | ':'): boolean {
    return this.text[this.at] === mark && (this.text[this.at + 1] === ' ' || this.text[this.at + 1] === '\n');
  }

  private atQuote(): boolean {
    return this.text[this.at] === '"' || this.text[this.at] === "'";
  }

  private atPlain(): boolean {
    PLAIN_START.lastIndex = this.at;
    return PLAIN_START.test(this.text);
  }

  /** The text up to the next match, less trailing spaces. */
  private until(stop: RegExp): string {
    const start = this.at;
    stop.lastIndex = start;
    this.at = orGiveUp(stop.exec(this.text)?.index);
    let end = this.at;
    while (this.text[end - 1] === ' ') end--;
    return this.text.slice(start, end);
  }

  private quoted(): string {
    const start = this.at + 1;
    const double = this.text[this.at] === '"';
    const stop = double ? DOUBLE_QUOTE_STOP : SINGLE_QUOTE_STOP;
    stop.lastIndex = start;
    while (orGiveUp(stop.exec(this.text)?.[0]).length > 1);
    this.at = stop.lastIndex;
    const inner = this.text.slice(start, this.at - 1);
    return double ? orGiveUp(doubleQuoted(inner)) : singleQuoted(inner);
  }

  /** Reads a key and its colon. Where there is none, it does not move. */
  private key(stop: RegExp): string | undefined {
    const start = this.at;
    const quoted = this.atQuote();
    if (!quoted && !this.atPlain()) return undefined;
    const text = quoted ? this.quoted() : this.until(stop);
    if (this.atMark(':') || (quoted && stop === FLOW_PLAIN_STOP && this.text[this.at] === ':')) {
      giveUpUnless(this.at - start <= LONGEST_PLAIN_KEY);
      giveUpUnless(quoted ? !this.text.slice(start, this.at).includes('\n') : text !== '<<');
      this.at++;
      return quoted ? text : orGiveUp(this.dialect.key(text));
    }
    this.at = start;
    return undefined;
  }

  private count(depth: number): void {
    giveUpUnless(depth < MAX_DEPTH);
    this.budget.spend();
  }

  /** A value where a block collection may start. Like all that read a whole value, it moves on to the next line. */
  private block(parentIndent: number, depth: number): Json {
    const column = this.at - this.lineStart;
    if (this.atMark('-')) return this.sequence(column, depth);
    const key = this.key(PLAIN_STOP);
    return key === undefined ? this.inline(parentIndent, depth) : this.mapping(key, column, depth);
  }

  private sequence(column: number, depth: number): Json[] {
    this.count(depth);
    const items: Json[] = [];
    do {
      this.at++;
      const below = this.atLineEnd();
      if (below) this.nextLine();
      items.push(below && this.indent <= column ? this.nothing() : this.block(column, depth + 1));
    } while (this.indent === column && this.atMark('-'));
    giveUpUnless(this.indent <= column);
    return items;
  }

  private mapping(firstKey: string, column: number, depth: number): JsonObject {
    this.count(depth);
    const object: JsonObject = {};
    for (let key = firstKey; ; key = orGiveUp(this.key(PLAIN_STOP))) {
      giveUpUnless(!Object.hasOwn(object, key));
      setOwn(object, key, this.member(column, depth + 1));
      if (this.indent < column) return object;
      giveUpUnless(this.indent === column);
    }
  }

  private member(column: number, depth: number): Json {
    if (!this.atLineEnd()) return this.inline(column, depth);
    this.nextLine();
    const held = this.indent > column || (this.indent === column && this.atMark('-'));
    return held ? this.block(column, depth) : this.nothing();
  }

  private nothing(): null {
    this.budget.spend();
    return null;
  }

  private inline(parentIndent: number, depth: number): Json {
    const char = this.text[this.at];
    if (this.atPlain()) return this.plain(parentIndent);
    if (char === '|' || char === '>') return this.literal(parentIndent);
    const value = this.flow(depth);
    this.nextLine();
    return value;
  }

  private plain(parentIndent: number): Json {
    this.budget.spend();
    const start = this.at;
    let end: number;
    do {
      end = this.at + this.until(PLAIN_STOP).length;
      this.nextLine();
      // A comment ends the scalar, so no more of it may follow one.
      giveUpUnless(this.indent <= parentIndent || !this.text.slice(end, this.at).includes('#'));
    } while (this.indent > parentIndent);
    return orGiveUp(this.dialect.value(foldLines(this.text.slice(start, end))));
  }

  private literal(parentIndent: number): string {
    this.budget.spend();
    const bodyStart = this.text.indexOf('\n', this.at) + 1;
    const header = orGiveUp(BLOCK_HEADER.exec(this.text.slice(this.at, bodyStart - 1))?.[0]);
    const { value, end } = blockScalar(this.text, bodyStart, header, parentIndent);
    giveUpUnless(parentIndent >= 0);
    this.toContent(end);
    return value;
  }

  /** Inside brackets, line ends and indentation mean nothing. */
  private skipFlowSpace(): string {
    while (this.indent >= 0 && this.atLineEnd()) this.nextLine();
    return this.text.charAt(this.at);
  }

  private flow(depth: number): Json {
    const open = this.text[this.at];
    if (open !== '[' && open !== '{') {
      this.budget.spend();
      if (this.atQuote()) return this.quoted();
      giveUpUnless(this.atPlain());
      return orGiveUp(this.dialect.value(this.until(FLOW_PLAIN_STOP)));
    }
    this.count(depth);
    const close = open === '[' ? ']' : '}';
    const collection: Json[] | JsonObject = open === '[' ? [] : {};
    for (this.at++; this.skipFlowSpace() !== close; ) {
      if (Array.isArray(collection)) collection.push(this.flow(depth + 1));
      else this.flowMember(collection, depth + 1);
      if (this.skipFlowSpace() === ',') this.at++;
      else giveUpUnless(this.text[this.at] === close);
    }
    this.at++;
    return collection;
  }

  private flowMember(object: JsonObject, depth: number): void {
    const key = orGiveUp(this.key(FLOW_PLAIN_STOP));
    giveUpUnless(!Object.hasOwn(object, key));
    this.skipFlowSpace();
    setOwn(object, key, this.flow(depth));
  }
}

/** One document that ends with a line feed. Undefined when it needs the general parser. */
export function readUsualYaml(text: string, budget: Budget, dialect: YamlDialect = KUBECTL): Json | undefined {
  if (/[\u2028\u2029]/.test(text)) return undefined;
  const before = budget.values;
  try {
    return new FastReader(text, budget, dialect).document();
  } catch (error) {
    if (error !== GIVE_UP) throw error;
    budget.rewind(before);
    return undefined;
  }
}
