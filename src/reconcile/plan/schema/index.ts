import { at, type Json, listAt, objectAt, type Path, stringAt } from '../../../model/json.js';
import { MARK } from '../../../model/marks.js';
import { type Resource, splitApiVersion } from '../../../model/resource.js';
import { convertsByWebhook } from '../kinds.js';
import { isWhole } from './node.js';
import { checkShape } from './shape.js';
import { applied, reread, withDefaults } from './stored.js';
import type { Findings, Schema } from './types.js';
import type { ValueCheck } from './values.js';
import { type Walk, walkNode } from './walk.js';

/** By CRD. Compiling a schema costs more than checking an object against it. */
export type Validators = Map<Resource, ValueCheck>;

function spell(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join('').replace(/^\./, '') || 'the object';
}

/** The server must read the live object by the new schema before it can merge anything into it. */
function checkLive(schema: Schema, old: Json, walk: Findings): void {
  const complain = (path: Path, complaint: string): void =>
    walk.complain(path, `on the cluster ${complaint}, or the server refuses every apply to this object`);
  checkShape(schema, old, { path: [], stored: true }, { ...walk, complain });
}

function checkReplicas(version: Json, value: Json, walk: Findings): void {
  const path = stringAt(version, 'subresources', 'scale', 'specReplicasPath')?.split('.').slice(1);
  const replicas = path && at(value, ...path);
  if (path && replicas !== undefined && !(isWhole(replicas) && replicas >= 0 && replicas < 2 ** 31)) {
    walk.complain(path, 'must be a whole number from 0 to 2147483647');
  }
}

/**
 * Judges a server-side apply of a custom resource under a CRD that the server does not have yet.
 * `hasRules`: some rule, such as one in CEL, went unjudged. With `live`, the rules apply to the merged object.
 */
export async function checkAgainstCrd(
  crd: Resource,
  resource: Resource,
  live?: Resource,
  validators: Validators = new Map(),
): Promise<{ errors: string[]; hasRules: boolean }> {
  const served = listAt(crd, 'spec', 'versions').filter((entry) => at(entry, 'served') === true);
  const { version: name } = splitApiVersion(resource.apiVersion);
  const version = served.find((entry) => stringAt(entry, 'name') === name);
  if (!version) {
    const names = served.map((entry) => stringAt(entry, 'name')).join(', ') || 'none';
    return { errors: [`${crd.metadata.name} does not serve version ${name} (it serves ${names})`], hasRules: false };
  }

  const { valueChecker } = await import('./values.js');
  const checkValue = validators.get(crd) ?? valueChecker();
  validators.set(crd, checkValue);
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
  checkShape(schema, resource, { path: [] }, walk);
  // Only the conversion webhook knows what the live object is in this version.
  const converted = live && live.apiVersion !== resource.apiVersion && convertsByWebhook(crd);
  if (converted) walk.unjudged();
  const old = live && !converted ? reread(schema, live) : undefined;
  const digest = resource.metadata.annotations?.[MARK.digest];
  // An object that git leaves as it is gets no apply.
  if (old && (!digest || digest !== live?.metadata.annotations?.[MARK.digest])) checkLive(schema, old, walk);

  const merged = old ? applied(schema, old, live?.metadata.managedFields ?? [], resource) : resource;
  const value = withDefaults(schema, merged) as Resource;
  if (at(version, 'subresources', 'status')) value.status = at(old, 'status');
  walkNode({ schema, value, live: old, path: [] }, walk);
  checkReplicas(version, value, walk);
  return { errors: [...errors], hasRules };
}
