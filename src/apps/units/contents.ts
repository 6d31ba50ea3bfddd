// What the rest of a tree needs to know of one unit's rendering. It is kept by input key, so that a quiet pass renders nothing.
import { join } from 'node:path';
import { digest, parseJson, serialize } from '../../manifest/json.js';
import { entriesOf, type Json, objectAt, stringAt } from '../../model/json.js';
import { once } from '../../model/memo.js';
import { TrueupError } from '../../model/problem.js';
import { groupKind, identityOf, isSecret, keyOf, type Resource } from '../../model/resource.js';
import { VERSION } from '../../model/version.js';
import { openStore, type Store } from '../../sources/store.js';
import type { Input, ResolvedUnit, Tool, UnitObject, UnitRendering } from './types.js';

const MAX_STORED_INPUT_BYTES = 64 * 1024;

interface Contents {
  definitions: UnitObject[];
  /** Its ConfigMaps and Secrets. One that is `abridged` has only its metadata. */
  inputs: (UnitObject & { abridged?: boolean })[];
  /** Namespaces, and custom kinds as `Kind.group`. A namespace never has a capital, so the two cannot be confused. */
  makes: string[];
  uses: string[];
  /** How many objects it applies. */
  objects: number;
  keepsChildren?: boolean;
  /** By key, the objects that another unit may render too. On disk, one that holds a secret has null. */
  digests?: Record<string, string | null>;
}

export interface KnownContents extends Contents {
  /** The inputs with none abridged. It may have to render the unit. */
  wholeInputs(): Promise<UnitObject[]>;
  /** The digests with none missing. It renders the unit. */
  wholeDigests(): Promise<Contents['digests']>;
}

function isInput({ apiVersion, kind, roleRef }: Resource): boolean {
  if (apiVersion === 'rbac.authorization.k8s.io/v1' && stringAt(roleRef, 'kind') === 'ClusterRole')
    return ['cluster-admin', 'admin', 'edit'].includes(stringAt(roleRef, 'name') ?? '');
  return apiVersion === 'v1' && (kind === 'ConfigMap' || kind === 'Secret');
}

export function inputOf({ resource, secretAt }: Pick<UnitObject, 'resource' | 'secretAt'>): Input {
  const entries = (field: string, encoding: BufferEncoding): [string, string][] =>
    entriesOf(objectAt(resource, field)).map(([key, value]) => [
      key,
      Buffer.from(String(value ?? ''), encoding).toString(),
    ]);
  const data = isSecret(resource)
    ? [...entries('data', 'base64'), ...entries('stringData', 'utf8')]
    : [...entries('binaryData', 'base64'), ...entries('data', 'utf8')];
  return { resource, secretAt, data: Object.fromEntries(data) };
}

function madeBy(resource: Resource): string[] {
  if (resource.kind === 'Namespace' && resource.apiVersion === 'v1') return [resource.metadata.name];
  if (resource.kind !== 'CustomResourceDefinition') return [];
  return [`${stringAt(resource, 'spec', 'names', 'kind')}.${stringAt(resource, 'spec', 'group')}`];
}

function digestsOf(objects: UnitObject[], comparable: ResolvedUnit['comparable']): Contents['digests'] {
  const entries = objects.flatMap(({ resource }) =>
    comparable && resource.metadata.name ? [[keyOf(identityOf(resource)), digest(comparable(resource))]] : [],
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function contentsOf(
  { resources, errors, keepsChildren }: UnitRendering,
  comparable: ResolvedUnit['comparable'],
  tool: Tool,
): Contents {
  if (errors.length > 0)
    throw new AggregateError(errors.map(({ code, message, source }) => new TrueupError(code, message, source)));
  const objects = resources.filter(({ resource }) => !tool.isDefinition(resource));
  const used = objects.flatMap(({ resource }) => [groupKind(identityOf(resource)), resource.metadata.namespace ?? []]);
  return {
    definitions: resources.filter(({ resource }) => tool.isDefinition(resource)),
    inputs: objects.filter(({ resource }) => isInput(resource)),
    makes: objects.flatMap(({ resource }) => madeBy(resource)),
    uses: [...new Set(used.flat())],
    objects: objects.length,
    keepsChildren,
    digests: digestsOf(objects, comparable),
  };
}

/** No secret is written to disk. */
function abridged(contents: Contents, { resources }: UnitRendering): Contents {
  const inputs = contents.inputs.map((input) => {
    const { apiVersion, kind, metadata } = input.resource;
    const isOpen = !isSecret(input.resource) && !input.secretAt && !input.volatileAt;
    if (isOpen && serialize(input.resource).length <= MAX_STORED_INPUT_BYTES) return input;
    const { name, namespace, labels } = metadata;
    return { ...input, resource: { apiVersion, kind, metadata: { name, namespace, labels } }, abridged: true };
  });
  const digests = contents.digests && { ...contents.digests };
  for (const { resource, secretAt } of resources) {
    const key = keyOf(identityOf(resource));
    if (digests?.[key] && (isSecret(resource) || secretAt)) digests[key] = null;
  }
  return { ...contents, inputs, digests };
}

/** A provider has one for its session. In memory it keeps what the last two listings used. */
export class ContentsCache {
  private readonly store: Store;
  private current = new Map<string, Contents>();
  private previous = new Map<string, Contents>();

  constructor(
    private readonly tool: Tool,
    cacheDir: string,
  ) {
    this.store = openStore(join(cacheDir, 'units'));
  }

  startListing(): void {
    [this.previous, this.current] = [this.current, new Map()];
  }

  /** Throws the errors of a unit that does not render. */
  async of({ inputKey, keyHoldsSecrets, comparable, render }: ResolvedUnit): Promise<KnownContents> {
    const key = inputKey && digest([VERSION, this.tool.name, inputKey]);
    const rendered = once(async () => {
      const rendering = await render();
      const contents = contentsOf(rendering, comparable, this.tool);
      if (!key) return contents;
      this.current.set(key, contents);
      const isOpen = !keyHoldsSecrets && contents.definitions.every(({ secretAt }) => !secretAt);
      if (isOpen) await this.store.put(key, Buffer.from(serialize(abridged(contents, rendering) as unknown as Json)));
      return contents;
    });
    const contents = (key && (await this.known(key))) || (await rendered());
    const isWhole = contents.inputs.every((input) => !input.abridged);
    return {
      ...contents,
      wholeInputs: async () => (isWhole ? contents : await rendered()).inputs,
      wholeDigests: async () => (await rendered()).digests,
    };
  }

  private async known(key: string): Promise<Contents | undefined> {
    const inMemory = this.current.get(key) ?? this.previous.get(key);
    const stored = inMemory ? undefined : await this.store.get(key);
    const contents = stored ? (parseJson(stored.toString()) as unknown as Contents) : inMemory;
    if (contents) this.current.set(key, contents);
    return contents;
  }
}
