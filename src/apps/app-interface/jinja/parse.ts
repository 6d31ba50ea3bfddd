import { Cursor } from './cursor.js';
import { TemplateError } from './error.js';
import { type Dialect, tokenize } from './lexer.js';
import { condition, expression, filterCall, tuple } from './parse-expression.js';
import type { Action, Expression, FilterCall, Statement, Target } from './syntax.js';

export function parse(template: string, dialect: Dialect): Statement[] {
  return statements(new Cursor(tokenize(template, dialect)), []);
}

/** Stops in front of the name of one of the `ends` tags. */
function statements(cursor: Cursor, ends: string[]): Statement[] {
  const start = cursor.peek().line;
  const parsed: Statement[] = [];
  for (;;) {
    const { type, text, line } = cursor.next();
    if (type === 'end' && ends.length) throw new TemplateError(`"${ends.at(-1)}" is missing`, start);
    if (type === 'end' || (type === 'tag' && cursor.sees(...ends))) return parsed;
    if (type === 'text') parsed.push({ is: 'text', text, line });
    else {
      parsed.push({ ...(type === 'tag' ? tag(cursor) : { is: 'print', value: tuple(cursor) }), line });
      cursor.close();
    }
  }
}

function bodyBefore(cursor: Cursor, ...ends: string[]): Statement[] {
  cursor.close();
  return cursor.nested(() => statements(cursor, ends));
}

function bodyThrough(cursor: Cursor, end: string): Statement[] {
  const body = bodyBefore(cursor, end);
  cursor.next();
  return body;
}

function tag(cursor: Cursor): Action {
  const name = cursor.name();
  switch (name) {
    case 'if':
      return branch(cursor);
    case 'for':
      return loop(cursor);
    case 'set':
      return assignment(cursor);
    case 'with':
      return { is: 'with', bindings: bindings(cursor), body: bodyThrough(cursor, 'endwith') };
    case 'macro':
      return {
        is: 'macro',
        name: cursor.name(),
        parameters: parameters(cursor),
        body: bodyThrough(cursor, 'endmacro'),
      };
    case 'filter':
      return { is: 'capture', filters: [filterCall(cursor), ...pipes(cursor)], body: bodyThrough(cursor, 'endfilter') };
    case 'b64encode':
      return { is: 'b64encode', body: bodyThrough(cursor, 'endb64encode') };
    case 'raise_error':
      return { is: 'raise', value: expression(cursor) };
    case 'include':
    case 'import':
    case 'from':
    case 'extends':
      return cursor.fail(`"${name}" is not allowed: a template cannot read other files`);
    default:
      return cursor.fail(/^(end|el)/.test(name) ? `"${name}" is out of place` : `the tag "${name}" is not supported`);
  }
}

function branch(cursor: Cursor): Action {
  const test = tuple(cursor);
  const body = bodyBefore(cursor, 'elif', 'else', 'endif');
  const { text, line } = cursor.next();
  if (text === 'elif') return { is: 'if', test, body, otherwise: [{ ...branch(cursor), line }] };
  return { is: 'if', test, body, otherwise: text === 'else' ? bodyThrough(cursor, 'endif') : [] };
}

function loop(cursor: Cursor): Action {
  const target = targets(cursor);
  cursor.expect('in');
  const over = tuple(cursor, condition);
  const only = cursor.take('if') ? expression(cursor) : undefined;
  const body = bodyBefore(cursor, 'else', 'endfor');
  const otherwise = cursor.next().text === 'else' ? bodyThrough(cursor, 'endfor') : [];
  return { is: 'for', target, over, only, body, otherwise };
}

function assignment(cursor: Cursor): Action {
  const target = targets(cursor);
  const attribute = typeof target === 'string' && cursor.take('.') ? cursor.name() : undefined;
  if (cursor.take('=')) return { is: 'set', target, attribute, value: tuple(cursor) };
  if (attribute || typeof target !== 'string') cursor.unexpected('"="');
  return { is: 'capture', into: target, filters: pipes(cursor), body: bodyThrough(cursor, 'endset') };
}

function targets(cursor: Cursor): Target {
  const all: Target[] = [];
  do all.push(cursor.take('(') ? cursor.separated(')', () => cursor.name()) : cursor.name());
  while (cursor.take(','));
  return all.length === 1 ? (all[0] as Target) : all;
}

function bindings(cursor: Cursor): [Target, Expression][] {
  const all: [Target, Expression][] = [];
  while (cursor.peek().type !== 'close') {
    if (all.length) cursor.expect(',');
    const target = targets(cursor);
    cursor.expect('=');
    all.push([target, expression(cursor)]);
  }
  return all;
}

function parameters(cursor: Cursor): [string, Expression | undefined][] {
  cursor.expect('(');
  return cursor.separated(')', () => [cursor.name(), cursor.take('=') ? expression(cursor) : undefined]);
}

function pipes(cursor: Cursor): FilterCall[] {
  const filters: FilterCall[] = [];
  while (cursor.take('|')) filters.push(filterCall(cursor));
  return filters;
}
