import { TrueupError } from '../../../model/problem.js';
import { callable } from './builtin.js';
import { fail, TemplateError, WithheldError } from './error.js';
import { execute, Output } from './execute.js';
import type { Dialect } from './lexer.js';
import { parse } from './parse.js';
import { textOf } from './print.js';
import { Run, type Scope, type Tracked } from './run.js';
import { asString, type Callable, truthy, type Value } from './values.js';

export interface TemplateRequest {
  text: string;
  file: string;
  dialect: Dialect;
  variables: Map<string, Value>;
  /** Answers `vault()`: undefined when there is no such value. It throws a TrueupError to refuse. */
  secret(path: string, key: string, version?: number): string | undefined;
}

interface TemplateResult {
  pieces: Tracked<string>[];
  /** A secret decided what was printed, so even the other pieces may tell of it. */
  secretAffectsAll: boolean;
}

async function yamlParser(template: string): Promise<(text: string) => Value> {
  if (!template.includes('yaml_to_dict')) return () => fail('yaml_to_dict must be named in the template');
  return (await import('./yaml.js')).parseYaml;
}

function vault({ secret }: TemplateRequest, scope: Scope, run: Run): Callable {
  // In qontract-reconcile the arguments are templates too: vault("db/{{ env }}", "password").
  const filled = (argument: Value): string => {
    const output = new Output();
    try {
      execute(parse(asString(argument), 'jinja2'), { names: new Map(), parent: scope }, run, output);
    } catch (error) {
      // A line of the argument is no line of the template.
      if (error instanceof TemplateError) error.line = undefined;
      throw error;
    }
    return output.pieces.map(({ value }) => value).join('');
  };
  return callable('p k v? allow_not_found?', (p, k, v = null, optional = false) => {
    const [path, key, version] = [filled(p), filled(k), truthy(v) ? filled(textOf(v)) : 'latest'];
    if (!/^(\d{1,9}|latest)$/i.test(version)) fail("a secret's version must be a whole number, or LATEST");
    run.spend(1000);
    let value: string | undefined;
    try {
      value = secret(path, key, Number(version) || undefined);
    } catch (error) {
      throw error instanceof TrueupError ? new TemplateError(error.message) : error;
    }
    if (value === undefined) return truthy(optional) ? null : fail(`the secret store has no "${key}" at "${path}"`);
    run.readSecret();
    return value;
  });
}

/** Renders Jinja2 by interpreting it: a template reaches nothing but its variables and `vault()`. */
export async function renderTemplate(request: TemplateRequest): Promise<TemplateResult> {
  const { text, file, dialect, variables } = request;
  const run = new Run(await yamlParser(text));
  const scope: Scope = { names: new Map([...variables].map(([name, value]) => [name, { value, secret: false }])) };
  scope.names.set('vault', { value: vault(request, scope, run), secret: false });
  const output = new Output();
  try {
    execute(parse(run.weigh(text), dialect), scope, run, output);
  } catch (error) {
    // The engine's own limits, on the stack or on a string, are the template's fault too.
    if (error instanceof RangeError) throw new TrueupError('template', 'the template is too complex', file);
    if (!(error instanceof TemplateError)) throw error;
    const code = error instanceof WithheldError ? 'template-secret' : 'template';
    throw new TrueupError(code, error.message, error.line ? `${file}:${error.line}` : file);
  }
  return { pieces: output.pieces, secretAffectsAll: run.secretAffectsAll };
}
