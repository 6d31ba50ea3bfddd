import { at, listAt, objectAt, type Path, stringAt } from '../../../model/json.js';
import { type Resource, splitApiVersion } from '../../../model/resource.js';
import { isSubdomain } from './metadata.js';
import type { ValueCheck } from './values.js';
import { type Walk, walkNode } from './walk.js';

const checkers = new WeakMap<Resource, ValueCheck>();

function spell(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join('').replace(/^\./, '') || 'the object';
}

/**
 * Judges a server-side apply of a custom resource under a CRD that the server does not have yet.
 * `hasRules`: some rule, such as one in CEL, went unjudged. With `live`, values that do not change are forgiven.
 */
export async function checkAgainstCrd(
  crd: Resource,
  resource: Resource,
  live?: Resource,
): Promise<{ errors: string[]; hasRules: boolean }> {
  const served = listAt(crd, 'spec', 'versions').filter((entry) => at(entry, 'served') === true);
  const { version: name } = splitApiVersion(resource.apiVersion);
  const version = served.find((entry) => stringAt(entry, 'name') === name);
  if (!version) {
    const names = served.map((entry) => stringAt(entry, 'name')).join(', ') || 'none';
    return { errors: [`${crd.metadata.name} does not serve version ${name} (it serves ${names})`], hasRules: false };
  }

  const { valueChecker } = await import('./values.js');
  const checkValue = checkers.get(crd) ?? valueChecker();
  checkers.set(crd, checkValue);
  const errors = new Set<string>();
  let hasRules = false;
  const walk: Walk = {
    checkValue,
    complain: (path, complaint) => errors.add(`${spell(path)} ${complaint}`),
    unjudged: () => {
      hasRules = true;
    },
  };

  const schema = objectAt(version, 'schema', 'openAPIV3Schema') ?? { 'x-kubernetes-preserve-unknown-fields': true };
  const value = at(version, 'subresources', 'status') ? { ...resource, status: undefined } : resource;
  walkNode({ schema, value, live, path: [] }, walk);

  const objectName = resource.metadata.name;
  if (objectName && !live) {
    const path = ['metadata', 'name'];
    if (!isSubdomain(objectName)) {
      walk.complain(
        path,
        'must be at most 253 lower-case letters, digits, "-" or ".", with a letter or digit at each end',
      );
    }
    const rules = objectAt(schema, 'properties', 'metadata', 'properties', 'name');
    if (rules) checkValue(rules, objectName, path, walk);
  }
  return { errors: [...errors], hasRules };
}
