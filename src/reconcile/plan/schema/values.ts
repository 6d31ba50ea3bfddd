import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { entriesOf, isObject, type Json, listAt, objectAt, type Path, parsePointer } from '../../../model/json.js';
import { hasFormat } from './formats.js';
import { checkNumber, isNumeric } from './numbers.js';
import { patternTester } from './pattern.js';
import type { Findings, Schema } from './types.js';

const AS_THEY_ARE = [
  'enum',
  'required',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
];

const plain = (_: string, value: unknown): unknown => (typeof value === 'bigint' ? Number(value) : value);

function numberRulesOf({
  minimum,
  maximum,
  exclusiveMinimum,
  exclusiveMaximum,
  multipleOf,
}: Schema): Schema | undefined {
  if ((minimum ?? maximum ?? multipleOf) === undefined) return undefined;
  return { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf };
}

/** A node's value rules in JSON Schema. Only inside `anyOf` and its like do they reach down into fields. */
function rulesOf(schema: Schema, nested: boolean): Schema {
  const rules: Schema = {};
  const below = (node: Json): Schema => (isObject(node) ? rulesOf(node, true) : {});
  for (const keyword of AS_THEY_ARE) rules[keyword] = schema[keyword];
  rules.goPattern = schema.pattern;
  if (nested || schema.type === 'string' || !schema.type) rules.goFormat = schema.format;
  for (const keyword of ['allOf', 'anyOf', 'oneOf']) {
    if (listAt(schema, keyword).length > 0) rules[keyword] = listAt(schema, keyword).map(below);
  }
  if (schema.not) rules.not = below(schema.not);
  if (!nested) return rules;
  const properties = entriesOf(objectAt(schema, 'properties')).map(([name, node]) => [name, below(node)]);
  return {
    ...rules,
    type: schema.type,
    goNumber: numberRulesOf(schema),
    items: schema.items ? below(schema.items) : undefined,
    properties: Object.fromEntries(properties),
  };
}

function complaintOf({ keyword, params, message, schema }: ErrorObject): string {
  if (keyword === 'goPattern') return `must match ${schema}`;
  if (keyword === 'goFormat') return `must be a valid ${schema}`;
  if (keyword === 'goNumber') return `must keep to ${JSON.stringify(schema)}`;
  if (keyword === 'enum') return `must be one of ${JSON.stringify(params.allowedValues).slice(1, -1)}`;
  return keyword === 'required' ? 'is required' : (message ?? `breaks the ${keyword} rule`).replace('NOT', 'not');
}

export type ValueCheck = (schema: Schema, value: Json, path: Path, findings: Findings) => void;

/**
 * Gives a check of one node's own rules. Nodes are compiled as objects reach them, since real CRDs have thousands
 * and an object touches a few dozen.
 */
export function valueChecker(): ValueCheck {
  const ajv = new Ajv({
    strict: false,
    allErrors: true,
    verbose: true,
    meta: false,
    validateSchema: false,
    ownProperties: true,
  });
  let unsure = false;
  for (const [keyword, test] of [
    ['goPattern', patternTester()],
    ['goFormat', hasFormat],
  ] as const) {
    const validate = (rule: string, text: string): boolean => {
      const passed = test(rule, text);
      unsure ||= passed === undefined;
      return passed ?? true;
    };
    ajv.addKeyword({ keyword, type: 'string', errors: false, validate });
  }
  ajv.addKeyword({
    keyword: 'goNumber',
    type: 'number',
    errors: false,
    validate(rules: Schema, value: number): boolean {
      let passed = true;
      checkNumber(rules, value, [], {
        complain: () => {
          passed = false;
        },
        unjudged: () => {
          unsure = true;
        },
      });
      return passed;
    },
  });

  const compiled = new Map<string, ValidateFunction | undefined>([['{}', undefined]]);
  function compile(rules: string): ValidateFunction | undefined {
    try {
      return ajv.compile(JSON.parse(rules));
    } catch {
      // A malformed schema is the CRD's error, and the server reports it there.
      return undefined;
    }
  }

  return (schema, value, path, findings) => {
    if (isNumeric(value)) checkNumber(schema, value, path, findings);
    const rules = JSON.stringify(rulesOf(schema, false), plain);
    if (!compiled.has(rules)) compiled.set(rules, compile(rules));
    const validate = compiled.get(rules);
    if (!validate) return;
    unsure = false;
    validate(typeof value === 'bigint' ? Number(value) : value);
    if (unsure) findings.unjudged();
    for (const error of validate.errors ?? []) {
      // One branch's complaint misleads when another branch would have done.
      if (/\/(anyOf|oneOf)\/\d/.test(error.schemaPath)) continue;
      if (unsure && (error.keyword === 'not' || error.keyword === 'oneOf')) continue;
      const missing = error.keyword === 'required' ? [String(error.params.missingProperty)] : [];
      findings.complain([...path, ...parsePointer(error.instancePath), ...missing], complaintOf(error));
    }
  };
}
