import { TemplateError } from './error.js';
import type { Token } from './lexer.js';

const DEEPEST = 100;

/** A place in a template's tokens. */
export class Cursor {
  private position = 0;
  private depth = 0;

  constructor(private readonly tokens: Token[]) {}

  peek(ahead = 0): Token {
    return this.tokens[Math.min(this.position + ahead, this.tokens.length - 1)] as Token;
  }

  next(): Token {
    const token = this.peek();
    this.position++;
    return token;
  }

  /** Whether one of these words or symbols is next. */
  sees(...texts: string[]): boolean {
    const { type, text } = this.peek();
    return (type === 'name' || type === 'symbol') && texts.includes(text);
  }

  take(...texts: string[]): string | undefined {
    return this.sees(...texts) ? this.next().text : undefined;
  }

  expect(text: string): void {
    if (!this.take(text)) this.unexpected(`"${text}"`);
  }

  name(): string {
    return this.peek().type === 'name' ? this.next().text : this.unexpected('a name');
  }

  close(): void {
    if (this.peek().type !== 'close') this.unexpected('the end of the tag');
    this.next();
  }

  /** Items between commas, up to and including `closer`. */
  separated<T>(closer: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.take(closer)) {
      items.push(item());
      if (!this.sees(closer)) this.expect(',');
    }
    return items;
  }

  nested<T>(parse: () => T): T {
    if (++this.depth > DEEPEST) this.fail('the template is nested too deeply');
    const parsed = parse();
    this.depth--;
    return parsed;
  }

  unexpected(wanted: string): never {
    this.fail(`expected ${wanted}, but found "${this.peek().text}"`);
  }

  fail(message: string): never {
    throw new TemplateError(message, this.peek().line);
  }
}
