// The Flux Operator makes the source and the Kustomization for the top of the tree, and a FluxInstance may patch them.
// That FluxInstance is found only by rendering the tree, so it cannot decide how the tree is rendered.
import { parseDocuments } from '../../manifest/parse.js';
import type { Desired, Rendering } from '../../model/app.js';
import { entriesOf, type Json, listAt, objectAt, stringAt } from '../../model/json.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityOf } from '../../model/resource.js';
import { parseSelector } from '../../model/selector.js';
import type { ObjectName, UnitScope } from '../units/types.js';
import { FLUX_NAMESPACE, isOperatorKind } from './kinds.js';
import { skipsVerification } from './sources/logins.js';

const SOURCE_FIELDS = ['verify', 'include', 'ignore', 'recurseSubmodules', 'sparseCheckout'];
const IDLE_UNIT_FIELDS = ['interval', 'retryInterval', 'timeout', 'decryption', 'wait', 'deletionPolicy'];

/** The fields of `spec` that a JSON patch or a merge patch sets. */
function fieldsSetBy(patch: Json | undefined): [string, Json | undefined][] {
  if (!Array.isArray(patch)) return entriesOf(objectAt(patch, 'spec'));
  return patch.flatMap((step): [string, Json | undefined][] => {
    const [, field] = /^\/spec\/([^/]+)/.exec(stringAt(step, 'path') ?? '') ?? [];
    return field ? [[field, objectAt(step)?.value]] : [];
  });
}

function isAimedAt({ kind, name }: ObjectName, target: Json | undefined, patch: Json | undefined): boolean {
  const selector = target
    ? { kind: stringAt(target, 'kind'), name: stringAt(target, 'name') }
    : { kind: stringAt(patch, 'kind'), name: stringAt(patch, 'metadata', 'name') };
  return !!selector.kind && !!parseSelector(selector)?.({ apiVersion: '', kind, metadata: { name } });
}

function isHonoured(kind: string, [field, value]: [string, Json | undefined], url: string, scope: UnitScope): boolean {
  const { settings, context } = scope;
  if (field === 'verify') {
    const { cosignKeyFile, allowedSignersFile } = context.settings.sources.get(settings.source) ?? {};
    return !!(cosignKeyFile || allowedSignersFile) || skipsVerification(scope, url);
  }
  if (kind !== 'Kustomization') return !SOURCE_FIELDS.includes(field);
  if (field === 'postBuild') return Object.keys(settings.vars ?? {}).length > 0;
  return IDLE_UNIT_FIELDS.includes(field) || (field === 'prune' && value === true);
}

async function faultsOf(instance: Desired, scope: UnitScope): Promise<Problem[]> {
  const { resource, source } = instance;
  const sync = objectAt(resource, 'spec', 'sync');
  const { namespace = FLUX_NAMESPACE } = resource.metadata;
  const made = (sync ? ['Kustomization', stringAt(sync, 'kind') ?? ''] : [])
    .map((kind) => ({ kind, namespace, name: stringAt(sync, 'name') || namespace }))
    .filter((object) => !scope.find(object));
  const faults: Problem[] = [];
  for (const [index, entry] of listAt(resource, 'spec', 'kustomize', 'patches').entries()) {
    const parsed = await parseDocuments(stringAt(entry, 'patch') ?? '', source).catch(() => undefined);
    const patch = parsed?.documents[0]?.value;
    for (const object of made.filter((each) => isAimedAt(each, objectAt(entry, 'target'), patch))) {
      const [field] =
        fieldsSetBy(patch).find((each) => !isHonoured(object.kind, each, stringAt(sync, 'url') ?? '', scope)) ?? [];
      if (!field) continue;
      const message = `${describe(identityOf(resource))}: spec.kustomize.patches[${index}] sets spec.${field} of ${describe(object)}, which trueup reads only from git. Write that object out at the top of the tree`;
      faults.push({ code: 'bad-definition', message, source: placeOf(instance) });
    }
  }
  return faults;
}

/** An error for each such patch that would change the result. */
export async function unreadSyncPatches({ resources }: Rendering, scope: UnitScope): Promise<Problem[]> {
  const instances = resources.filter(({ resource }) => isOperatorKind(resource, 'FluxInstance'));
  return (await Promise.all(instances.map((instance) => faultsOf(instance, scope)))).flat();
}
