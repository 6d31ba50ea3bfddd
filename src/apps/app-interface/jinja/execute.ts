import { allowSize } from './budget.js';
import { bind } from './builtin.js';
import { fail, TemplateError } from './error.js';
import { evaluate, evaluateArguments } from './evaluate.js';
import { textOf } from './print.js';
import type { Run, Scope, Tracked } from './run.js';
import { dedent } from './strings.js';
import type { Expression, FilterCall, Loop, Macro, Statement, Target } from './syntax.js';
import { Attributes, type Callable, itemsOf, truthy, Undefined, type Value } from './values.js';

/** What a template prints, piece by piece. */
export class Output {
  readonly pieces: Tracked<string>[] = [];
  private size = 0;

  add(piece: Tracked<string>): void {
    this.size += piece.value.length;
    allowSize(this.size);
    const last = this.pieces.at(-1);
    if (last?.secret === piece.secret) last.value += piece.value;
    else this.pieces.push({ ...piece });
  }
}

export function execute(statements: Statement[], scope: Scope, run: Run, output: Output): void {
  run.nested(() => {
    for (const statement of statements) {
      try {
        run.spend(1);
        perform(statement, scope, run, output);
      } catch (error) {
        if (error instanceof TemplateError) error.line ??= statement.line;
        throw error;
      }
    }
  });
}

function inside(parent: Scope): Scope {
  return { names: new Map(), parent };
}

function perform(node: Statement, scope: Scope, run: Run, output: Output): void {
  const value = (expression: Expression): Value => evaluate(expression, scope, run);
  const text = (expression: Expression): string => textOf(run.weigh(value(expression)));
  switch (node.is) {
    case 'text':
      output.add({ value: run.weigh(node.text), secret: false });
      break;
    case 'print':
      output.add(run.follow(() => text(node.value)));
      break;
    case 'raise':
      run.follow(() => fail(text(node.value)));
      break;
    case 'if':
      execute(run.decide(() => truthy(value(node.test))) ? node.body : node.otherwise, scope, run, output);
      break;
    case 'for':
      loop(node, scope, run, output);
      break;
    case 'macro':
      scope.names.set(node.name, { value: macro(node, scope, run), secret: false });
      break;
    case 'with': {
      const inner = inside(scope);
      for (const [target, source] of node.bindings) define(target, () => value(source), inner, run);
      execute(node.body, inner, run, output);
      break;
    }
    case 'set': {
      const { target, attribute } = node;
      if (attribute === undefined) define(target, () => value(node.value), scope, run);
      else run.follow(() => setAttribute(run.lookup(String(target), scope), attribute, value(node.value), run));
      break;
    }
    case 'b64encode': {
      const body = capture(node.body, inside(scope), run);
      output.add({ ...body, value: Buffer.from(dedent(body.value)).toString('base64') });
      break;
    }
    case 'capture': {
      const result = filtered(capture(node.body, inside(scope), run), node.filters, scope, run);
      if (node.into) scope.names.set(node.into, result);
      else output.add({ ...result, value: textOf(result.value) });
    }
  }
}

function filtered(body: Tracked<string>, filters: FilterCall[], scope: Scope, run: Run): Tracked {
  return run.follow(() => {
    if (body.secret) run.readSecret();
    return filters.reduce<Value>(
      (subject, { name, args }) => run.apply('filter', name, subject, ...evaluateArguments(args, scope, run)),
      body.value,
    );
  });
}

function capture(body: Statement[], scope: Scope, run: Run): Tracked<string> {
  const output = new Output();
  execute(body, scope, run, output);
  const { pieces } = output;
  return { value: run.weigh(pieces.map(({ value }) => value).join('')), secret: pieces.some(({ secret }) => secret) };
}

function setAttribute(subject: Value, name: string, value: Value, run: Run): void {
  if (!(subject instanceof Attributes)) fail('only what namespace() makes can be given an attribute');
  run.mutated();
  subject.set(name, value);
}

function unpack(target: Target, value: Value, run: Run): [string, Value][] {
  if (typeof target === 'string') return [[target, value]];
  const items = itemsOf(run.weigh(value));
  if (items.length !== target.length) fail(`expected ${target.length} values to unpack`);
  return target.flatMap((part, i) => unpack(part, items[i] ?? null, run));
}

function define(target: Target, compute: () => Value, scope: Scope, run: Run): void {
  const { value: pairs, secret } = run.follow(() => unpack(target, compute(), run));
  for (const [name, value] of pairs) scope.names.set(name, { value, secret });
}

function loop({ target, over, only, body, otherwise }: Loop, scope: Scope, run: Run, output: Output): void {
  const scopeOf = (value: Value): Scope => {
    const inner = inside(scope);
    define(target, () => value, inner, run);
    return inner;
  };
  const items = run.decide(() => {
    const all = itemsOf(evaluate(over, scope, run));
    run.spend(all.length);
    return only ? all.filter((item) => truthy(evaluate(only, scopeOf(item), run))) : all;
  });
  for (const [i, item] of items.entries()) {
    const inner = scopeOf(item);
    run.spend(10);
    inner.names.set('loop', { value: progress(items, i), secret: false });
    execute(body, inner, run, output);
  }
  if (items.length === 0) execute(otherwise, inside(scope), run, output);
}

/** The `loop` variable. */
function progress(items: Value[], i: number): Attributes {
  const state = new Attributes([
    ['index', BigInt(i + 1)],
    ['index0', BigInt(i)],
    ['revindex', BigInt(items.length - i)],
    ['revindex0', BigInt(items.length - i - 1)],
    ['length', BigInt(items.length)],
    ['first', i === 0],
    ['last', i === items.length - 1],
    ['cycle', (choices: Value[]) => choices[i % choices.length] ?? null],
  ]);
  if (i > 0) state.set('previtem', items[i - 1] ?? null);
  if (i < items.length - 1) state.set('nextitem', items[i + 1] ?? null);
  return state;
}

function macro({ parameters, body }: Macro, scope: Scope, run: Run): Callable {
  return (positional, named) => {
    const args = bind(
      parameters.map(([name]) => name),
      positional,
      named,
    );
    const inner = inside(scope);
    run.spend(parameters.length);
    for (const [i, [name, fallback]] of parameters.entries()) {
      let value = args[i];
      if (value === undefined)
        value = fallback ? evaluate(fallback, inner, run) : new Undefined(`the argument "${name}" is missing`);
      // A secret argument already marks the result of the calling expression as secret.
      inner.names.set(name, { value, secret: false });
    }
    return capture(body, inner, run).value;
  };
}
