import { type Json, type JsonObject, setOwn } from '../model/json.js';
import { MAX_DEPTH, overLimit, TOO_DEEP } from './limits.js';
import type { Reading } from './reading.js';
import { hasHalfCharacter } from './scalars.js';

const SPACE = /[ \t\r\n]*/y;
const STRING_STOP = /\\.|"/gs;
const WORD = /true|false|null|-?(?:0|[1-9]\d{0,400})(?:\.\d+)?(?:[eE][-+]?\d+)?/y;

/** Reads JSON values one after another. `JSON.parse` would round int64, hide duplicate keys and quote the text. */
export class JsonStream {
  at = 0;

  constructor(private readonly reading: Reading) {}

  /** Moves to the next character that is not white space; empty at the end. */
  peek(): string {
    SPACE.lastIndex = this.at;
    SPACE.test(this.reading.text);
    this.at = SPACE.lastIndex;
    return this.reading.text.charAt(this.at);
  }

  private refuse(cause: string): never {
    throw this.reading.error(`not valid JSON: ${cause}`, this.at, 'bad-json');
  }

  private takes(char: string): boolean {
    const found = this.peek() === char;
    if (found) this.at++;
    return found;
  }

  value(depth = 0): Json {
    this.reading.budget.spend();
    const char = this.peek();
    if (char === '"') return this.string();
    if (char !== '{' && char !== '[') return this.word();
    if (depth >= MAX_DEPTH) throw overLimit(TOO_DEEP, this.reading.placeAt(this.at));
    this.at++;
    return char === '{' ? this.object(depth) : this.array(depth);
  }

  private word(): Json {
    WORD.lastIndex = this.at;
    const word = WORD.exec(this.reading.text)?.[0] ?? this.refuse('a value is due here');
    const value: Json | undefined = /^[tfn]/.test(word) ? JSON.parse(word) : this.reading.dialect.jsonNumber(word);
    if (value === undefined || (typeof value === 'number' && !Number.isFinite(value))) {
      // Not a matter of syntax: read as YAML instead, it would turn into a string.
      throw this.reading.error('not valid JSON: the number is too large', this.at, 'limit-exceeded');
    }
    this.at += word.length;
    return value;
  }

  private string(): string {
    const { text } = this.reading;
    STRING_STOP.lastIndex = this.at + 1;
    while ((STRING_STOP.exec(text)?.[0] ?? this.refuse('a quote is not closed')) !== '"');
    let value: string;
    try {
      value = JSON.parse(text.slice(this.at, STRING_STOP.lastIndex));
    } catch {
      this.refuse('a string has a bad escape, a line break or a control character');
    }
    if (hasHalfCharacter(value)) this.refuse('a string has half of a surrogate pair');
    this.at = STRING_STOP.lastIndex;
    return value;
  }

  private array(depth: number): Json[] {
    const items: Json[] = [];
    if (this.takes(']')) return items;
    do items.push(this.value(depth + 1));
    while (this.takes(','));
    return this.takes(']') ? items : this.refuse('"," or "]" is due here');
  }

  private object(depth: number): JsonObject {
    const object: JsonObject = {};
    if (this.takes('}')) return object;
    let repeated: Set<string> | undefined;
    do {
      if (this.peek() !== '"') this.refuse('a key in double quotes is due here');
      const key = this.string();
      if (Object.hasOwn(object, key)) {
        repeated = (repeated ?? new Set<string>()).add(key);
        this.reading.duplicate(key, this.at, repeated, depth);
      }
      if (!this.takes(':')) this.refuse('":" is due here');
      setOwn(object, key, this.value(depth + 1));
    } while (this.takes(','));
    return this.takes('}') ? object : this.refuse('"," or "}" is due here');
  }
}
