// The Flux Operator makes the source and the Kustomization for the top of the tree, and a FluxInstance may patch them.
// That FluxInstance is found only by rendering the tree, so it cannot decide how the top is rendered.
import { parseDocuments } from '../../manifest/parse.js';
import type { Desired, Rendering } from '../../model/app.js';
import { entriesOf, type Json, listAt, objectAt, stringAt } from '../../model/json.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityOf } from '../../model/resource.js';
import { parseSelector } from '../../model/selector.js';
import { within } from '../../sources/paths.js';
import type { ObjectName, UnitScope } from '../units/types.js';
import { FLUX_NAMESPACE, isOperatorKind } from './kinds.js';
import { skipsVerification } from './sources/logins.js';
import { keptFiles } from './sources/source-ignore.js';

const SOURCE_FIELDS = ['verify', 'include', 'ignore', 'recurseSubmodules', 'sparseCheckout'];
const IDLE_UNIT_FIELDS = ['interval', 'retryInterval', 'timeout', 'decryption', 'wait', 'deletionPolicy'];

/** One field of `spec` that a patch sets. */
interface PatchedField {
  object: ObjectName;
  /** The patch's place in the list. */
  index: number;
  field: string;
  value: Json | undefined;
}

/** The fields of `spec` that a JSON patch or a merge patch sets. */
function fieldsSetBy(patch: Json | undefined): [string, Json | undefined][] {
  if (!Array.isArray(patch)) return entriesOf(objectAt(patch, 'spec'));
  return patch.flatMap((step): [string, Json | undefined][] => {
    if (stringAt(step, 'path') === '/spec') return entriesOf(objectAt(step, 'value'));
    const [, field] = /^\/spec\/([^/]+)/.exec(stringAt(step, 'path') ?? '') ?? [];
    return field ? [[field, objectAt(step)?.value]] : [];
  });
}

function isAimedAt({ kind, name }: ObjectName, target: Json | undefined, patch: Json | undefined): boolean {
  const selector = target
    ? { kind: stringAt(target, 'kind'), name: stringAt(target, 'name') }
    : { kind: stringAt(patch, 'kind'), name: stringAt(patch, 'metadata', 'name') };
  return (
    !!(selector.kind || selector.name) && !!parseSelector(selector)?.({ apiVersion: '', kind, metadata: { name } })
  );
}

/** An object that the tree defines is read from there, so its patches do not count. */
async function fieldsPatchedBy({ resource, source }: Desired, scope: UnitScope): Promise<PatchedField[]> {
  const sync = objectAt(resource, 'spec', 'sync');
  const { namespace = FLUX_NAMESPACE } = resource.metadata;
  const made = (sync ? ['Kustomization', stringAt(sync, 'kind') ?? ''] : [])
    .map((kind) => ({ kind, namespace, name: stringAt(sync, 'name') || namespace }))
    .filter((object) => !scope.find(object));
  const lists = listAt(resource, 'spec', 'kustomize', 'patches').map(async (entry, index) => {
    const parsed = await parseDocuments(stringAt(entry, 'patch') ?? '', source).catch(() => undefined);
    const patch = parsed?.documents[0]?.value;
    return made
      .filter((object) => isAimedAt(object, objectAt(entry, 'target'), patch))
      .flatMap((object) => fieldsSetBy(patch).map(([field, value]) => ({ object, index, field, value })));
  });
  return (await Promise.all(lists)).flat();
}

function ignoreIn({ object, field, value }: PatchedField): string | undefined {
  return object.kind === 'GitRepository' && field === 'ignore' && typeof value === 'string' ? value : undefined;
}

/** The `ignore` that a FluxInstance gives its GitRepository. */
export async function patchedIgnore(scope: UnitScope): Promise<string | undefined> {
  const lists = await Promise.all(scope.all('FluxInstance').map((instance) => fieldsPatchedBy(instance, scope)));
  return lists
    .flat()
    .flatMap((patched) => ignoreIn(patched) ?? [])
    .at(-1);
}

/** The top of the tree is read before the FluxInstance is known, and so without its `ignore`. */
async function sparesTop(ignore: string, { root, settings }: UnitScope): Promise<boolean> {
  const entries = await root.list('');
  const manifestsWith = async (patterns: string): Promise<string> =>
    within(await keptFiles(root, entries, patterns), settings.path)
      .flatMap(({ path }) => (/\.ya?ml$/.test(path) ? path : []))
      .join('\n');
  return (await manifestsWith(ignore)) === (await manifestsWith(''));
}

async function isHonoured(patched: PatchedField, { resource }: Desired, scope: UnitScope): Promise<boolean> {
  const { settings, context } = scope;
  const { object, field, value } = patched;
  const ignore = ignoreIn(patched);
  if (ignore !== undefined) return sparesTop(ignore, scope);
  if (field === 'verify') {
    const { cosignKeyFile, allowedSignersFile } = context.settings.sources.get(settings.source) ?? {};
    const url = stringAt(resource, 'spec', 'sync', 'url') ?? '';
    return !!(cosignKeyFile || allowedSignersFile) || skipsVerification(scope, url);
  }
  if (object.kind !== 'Kustomization') return !SOURCE_FIELDS.includes(field);
  if (field === 'postBuild') return Object.keys(settings.vars ?? {}).length > 0;
  return IDLE_UNIT_FIELDS.includes(field) || (field === 'prune' && value === true);
}

/** An error for each such patch that would change the result. */
export async function unreadSyncPatches({ resources }: Rendering, scope: UnitScope): Promise<Problem[]> {
  const faults: Problem[] = [];
  for (const instance of resources.filter(({ resource }) => isOperatorKind(resource, 'FluxInstance'))) {
    for (const patched of await fieldsPatchedBy(instance, scope)) {
      if (await isHonoured(patched, instance, scope)) continue;
      const { index, field, object } = patched;
      const message = `${describe(identityOf(instance.resource))}: spec.kustomize.patches[${index}] sets spec.${field} of ${describe(object)}, which trueup reads only from git. Write that object out at the top of the tree`;
      faults.push({ code: 'bad-definition', message, source: placeOf(instance) });
    }
  }
  return faults;
}
