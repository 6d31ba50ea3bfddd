import { entriesOf, isObject, type Json, type JsonObject } from './json.js';
import { messageOf, TrueupError } from './problem.js';

/** CEL has integers and doubles, and no arithmetic between the two. The library takes only a bigint for an integer. */
function celValue(value: Json): unknown {
  if (Array.isArray(value)) return value.map(celValue);
  if (isObject(value)) return new Map(entriesOf(value).map(([key, each]) => [key, celValue(each)]));
  return typeof value === 'number' && Number.isSafeInteger(value) ? BigInt(value) : value;
}

/** The library goes on to draw the expression, with a mark under the place. */
const celError = (error: unknown): TrueupError => new TrueupError('cel', messageOf(error).split('\n')[0] ?? '');

/**
 * A CEL expression that gives true or false, as a function of its variables. Compiling and running both throw a
 * TrueupError.
 */
export async function compileCel(expression: string): Promise<(variables: JsonObject) => boolean> {
  const { Environment } = await import('@marcbachmann/cel-js');
  const environment = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });
  const { error } = environment.check(expression);
  if (error) throw celError(error);
  const evaluate = environment.parse(expression);
  return (variables) => {
    try {
      const result: unknown = evaluate(Object.fromEntries(entriesOf(variables).map(([k, v]) => [k, celValue(v)])));
      if (typeof result !== 'boolean') throw new Error('it gives neither true nor false');
      return result;
    } catch (error) {
      throw celError(error);
    }
  };
}
