// Flux substitutes variables in each object's YAML text and parses it again, so the quotes that it printed decide what a value becomes.
import { serialize } from '../../manifest/json.js';
import { resourcesOf } from '../../manifest/load.js';
import { parseDocuments } from '../../manifest/parse.js';
import type { Desired, Rendering } from '../../model/app.js';
import { at, entriesOf, isObject, type Json, type JsonObject, type Path, setOwn, toPointer } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { describe, identityOf, isSecret } from '../../model/resource.js';
import { failed, merged } from '../../render/rendering.js';
import { withSecretsAt } from '../../secrets/sops/trace.js';
import { envsubst, SubstitutionError } from './envsubst.js';
import { isSecretAt } from './secrets.js';

const SWITCH = 'kustomize.toolkit.fluxcd.io/substitute';

export interface Variables {
  values: Map<string, { text: string; isSecret: boolean }>;
  /** Otherwise one that is not defined becomes empty. */
  strict: boolean;
}

const UNPRINTABLE = /[^\n\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const NOT_PLAIN = /^(---|\.\.\.|[#,[\]{}&*!|>'"%@` ]|[?-]( |$))|:( |$)| #| $/;

/** A string with a `$` in it, as Go's YAML printer writes it. Undefined for a literal block, which is never parsed as anything else. */
function printed(text: string): string | undefined {
  if (UNPRINTABLE.test(text) || (text.includes('\n') && / (\n|$)/.test(text))) return JSON.stringify(text);
  if (text.includes('\n')) return undefined;
  return NOT_PLAIN.test(text) ? `'${text.replaceAll("'", "''")}'` : text;
}

class Substitution {
  /** The pointers that a secret went into. */
  readonly secretAt: string[] = [];
  /** The variables that were taken as empty. */
  readonly undefinedNames = new Set<string>();

  constructor(
    private readonly desired: Desired,
    private readonly variables: Variables,
  ) {}

  async of(value: Json, path: Path): Promise<Json> {
    if (typeof value === 'string') return /\$[{$]/.test(value) ? this.inText(value, path) : value;
    if (Array.isArray(value)) return Promise.all(value.map((item, i) => this.of(item, [...path, i])));
    if (!isObject(value)) return value;
    const result: JsonObject = {};
    for (const [written, member] of entriesOf(value)) {
      const key = String(await this.of(written, path));
      setOwn(result, key, await this.of(member, [...path, key]));
      if (key !== written && isSecretAt(this.desired, [...path, written]))
        this.secretAt.push(toPointer([...path, key]));
    }
    return result;
  }

  private async inText(text: string, path: Path): Promise<Json> {
    const { resource, source } = this.desired;
    const isHidden = isSecretAt(this.desired, path) || (isSecret(resource) && path[0] !== 'metadata');
    const fault = (code: string, message: string): TrueupError =>
      new TrueupError(code, `${describe(identityOf(resource))}: at ${toPointer(path)}, ${message}`, source);
    const yaml = printed(text);
    let filled: string;
    try {
      filled = envsubst(yaml ?? text, (name, hasDefault) => {
        const variable = this.variables.values.get(name);
        if (variable?.isSecret) this.secretAt.push(toPointer(path));
        if (variable || hasDefault || this.variables.strict) return variable?.text;
        this.undefinedNames.add(isHidden ? 'a variable' : `\${${name}}`);
        return '';
      });
    } catch (error) {
      if (!(error instanceof SubstitutionError)) throw error;
      const what = error.variable && !isHidden ? `\${${error.variable}} is not defined` : error.message;
      throw fault(error.variable ? 'undefined-variable' : 'bad-variable', `${what}; write $\${ for a literal \${`);
    }
    if (yaml === undefined) return filled;
    const inList = typeof path.at(-1) === 'number';
    const { documents } = await parseDocuments(`${inList ? '-' : 'value:'} ${filled}\n`, source).catch(() => {
      throw fault('bad-variable', 'the text is no YAML once its variables are filled in');
    });
    return at(documents[0]?.value, inList ? 0 : 'value') ?? null;
  }
}

/** Pointers are stored in plain text, so each ends where its secret went in: a key below may be made of it. */
function withSecretsFrom(substitution: Substitution, desired: Desired): Desired {
  const marked = withSecretsAt(desired, (_, path) => isSecretAt(substitution, path));
  if (!marked.secretAt) return marked;
  const outermostFirst = substitution.secretAt.toSorted();
  const cut = (pointer: string): string => outermostFirst.find((start) => pointer.startsWith(`${start}/`)) ?? pointer;
  return { ...marked, secretAt: [...new Set(marked.secretAt.map(cut))] };
}

async function substituted(desired: Desired, variables: Variables): Promise<Partial<Rendering>> {
  const { resource, source } = desired;
  const isExempt = [resource.metadata.labels, resource.metadata.annotations].some(
    (map) => map?.[SWITCH] === 'disabled',
  );
  if (isExempt || !/\$[{$]/.test(serialize(resource))) return { resources: [desired] };
  const substitution = new Substitution(desired, variables);
  const { resources, errors } = resourcesOf([{ value: await substitution.of(resource, []), line: 0 }], source);
  const names = [...substitution.undefinedNames].join(', ');
  const message = `${describe(identityOf(resource))}: with no value, ${names} became empty`;
  return {
    resources: resources.map((each) => withSecretsFrom(substitution, { ...desired, resource: each.resource })),
    errors,
    warnings: names ? [{ code: 'undefined-variable', message, source }] : [],
  };
}

export async function withVariables(rendering: Rendering, variables: Variables): Promise<Rendering> {
  const parts = await Promise.all(rendering.resources.map((each) => substituted(each, variables).catch(failed)));
  return { ...rendering, ...merged([{ ...rendering, resources: [] }, ...parts]) };
}
