import { fail } from './error.js';
import type { Callable, Named, Value } from './values.js';

/** A filter, test or method: it acts on a subject. */
export type Builtin<Subject = Value> = (subject: Subject, positional: Value[], named: Named) => Value;

/** Arguments in the order of `parameters`, with gaps for those not given. */
export function bind(parameters: string[], positional: Value[], named: Named): (Value | undefined)[] {
  if (positional.length > parameters.length) fail(`too many arguments: at most ${parameters.length} are taken`);
  for (const name of named.keys()) {
    if (parameters.indexOf(name) < positional.length) fail(`the argument "${name}" is unknown or given twice`);
  }
  return parameters.map((name, i) => (i < positional.length ? positional[i] : named.get(name)));
}

/** `signature` names the parameters, such as `old new count?`. One with `?` needs a default in `body`. */
export function callable(signature: string, body: (...args: Value[]) => Value): Callable {
  const parameters = signature.split(' ').filter(Boolean);
  const names = parameters.map((name) => name.replace('?', ''));
  return (positional, named) => {
    const args = bind(names, positional, named);
    const missing = parameters.find((name, i) => args[i] === undefined && !name.endsWith('?'));
    return missing ? fail(`the argument "${missing}" is missing`) : body(...(args as Value[]));
  };
}

export function builtin<Subject = Value>(
  signature: string,
  body: (subject: Subject, ...args: Value[]) => Value,
): Builtin<Subject> {
  return (subject, positional, named) => callable(signature, (...args) => body(subject, ...args))(positional, named);
}

/** A Map, so that "constructor" finds nothing. */
export function table<T>(entries: Record<string, T>): Map<string, T> {
  return new Map(Object.entries(entries));
}
