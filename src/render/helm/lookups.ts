import { digest } from '../../manifest/json.js';
import type { Desired } from '../../model/app.js';
import { entriesOf, objectAt } from '../../model/json.js';
import { remember } from '../../model/memo.js';
import { PENDING, type Pin } from '../../model/pin.js';
import type { LookupAnswer, LookupQuery, ReleaseMemory } from '../../model/release.js';
import { describe, isSecret, type Resource, splitApiVersion } from '../../model/resource.js';
import { shifted } from '../../secrets/sops/derived.js';
import { type Answers, type CallLog, queryKey } from './relay/calls.js';

type OwnObjects = ReleaseMemory['ownObjects'];

export function describeLookup({ kind, namespace, name }: LookupQuery): string {
  return describe({ kind, namespace, name: name || '*' });
}

function queryFor({ apiVersion, kind, metadata }: Resource): LookupQuery {
  return { apiVersion, kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

function isSameObject(a: LookupQuery, b: LookupQuery): boolean {
  const groupOf = ({ apiVersion }: LookupQuery): string => splitApiVersion(apiVersion).group;
  // One of the two may be at cluster scope, and name a namespace that means nothing.
  const inSameNamespace = a.namespace === b.namespace || !a.namespace || !b.namespace;
  return a.kind === b.kind && a.name === b.name && groupOf(a) === groupOf(b) && inSameNamespace;
}

/**
 * What one rendering looks up. Each query is read once, so that all its runs of Helm see one cluster.
 *
 * Other people's objects are inputs, and are pinned. The app's own are not, or each delivery would cause the next. A
 * revision goes on seeing them as they were when it was first rendered, unless somebody edits one.
 */
export class Lookups {
  private readonly answers = new Map<string, Promise<LookupAnswer>>();

  constructor(private readonly read: (query: LookupQuery) => Promise<LookupAnswer>) {}

  /** `earlier` gives the app's own objects as a query once found them. Without it they are live, too. */
  reader(earlier?: (key: string) => Resource[] | undefined): Answers['lookup'] {
    return async (query) => {
      const { found } = await this.answer(query);
      const own = found.some(({ edited }) => edited) ? undefined : earlier?.(queryKey(query));
      if (!own) return found.map(({ object }) => object);
      const isKnown = (object: Resource): boolean => own.some((one) => isSameObject(queryFor(one), queryFor(object)));
      const others = found.filter((one) => !one.own && !isKnown(one.object)).map(({ object }) => object);
      const nameOf = ({ metadata }: Resource): string => `${metadata.namespace}/${metadata.name}`;
      return [...others, ...own].sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
    };
  }

  /** A version is made of resourceVersions, which give no content away. */
  async pin(query: LookupQuery): Promise<Pin> {
    const versionOf = ({ found }: LookupAnswer): string => {
      if (found.some(({ pending }) => pending)) return PENDING;
      const versions = found.flatMap(({ own, object: { metadata } }) =>
        own ? [] : `${metadata.uid} ${metadata.resourceVersion}`,
      );
      return versions.length > 0 ? digest(versions).slice(0, 12) : 'absent';
    };
    // If the chart still asks for it, the rendering reports why it cannot be read.
    const version = await this.answer(query).then(versionOf, () => 'unreadable');
    return { kind: 'lookup', name: describeLookup(query), ref: query.apiVersion, version };
  }

  /** Sorts what a run looked up into the queries to pin and the app's own objects, counting those that it is about to make. */
  async divide(
    { lookups }: CallLog,
    resources: Desired[],
    namespace: string,
    earlier: OwnObjects = {},
  ): Promise<{ pinned: LookupQuery[]; ownObjects: OwnObjects }> {
    const rendered = resources.map(({ resource }) => ({
      ...queryFor(resource),
      namespace: resource.metadata.namespace || namespace,
    }));
    const isRendered = (query: LookupQuery): boolean => rendered.some((one) => isSameObject(one, query));
    const pinned: LookupQuery[] = [];
    const ownObjects: OwnObjects = {};
    for (const [key, { query, objects }] of lookups) {
      const { namesOwnObject, found } = await this.answer(query);
      const isOwn = query.name !== '' && (namesOwnObject || isRendered(query) || key in earlier);
      if (!isOwn) pinned.push(query);
      if (!isOwn && query.name) continue;
      const others = new Set(found.flatMap(({ own, object }) => (own || isRendered(queryFor(object)) ? [] : [object])));
      ownObjects[key] = objects.filter((object) => !others.has(object));
    }
    return { pinned, ownObjects };
  }

  private answer(query: LookupQuery): Promise<LookupAnswer> {
    return remember(this.answers, queryKey(query), () => this.read(query));
  }
}

const PEM_LINE = /^-----.*-----$/gm;

function dataOf(secret: Resource): [string, string][] {
  return entriesOf(objectAt(secret, 'data')).map(([key, text]) => [
    key,
    Buffer.from(String(text), 'base64').toString(),
  ]);
}

/** The values in the Secrets that a run looked up, less the lines that all certificates and keys have in common. */
export function secretsLookedUp({ lookups }: CallLog): string[] {
  const secrets = [...lookups.values()].flatMap(({ objects }) => objects).filter(isSecret);
  return secrets.flatMap((secret) => [
    ...dataOf(secret).map(([, text]) => text.replace(PEM_LINE, '').trim()),
    ...entriesOf(objectAt(secret, 'data')).map(([, encoded]) =>
      String(encoded).startsWith('LS0tLS') ? '' : String(encoded),
    ),
  ]);
}

/** A Secret with other values, to see what is derived from them. Certificates and keys stay, since charts parse them. */
export function alteredSecret(object: Resource): Resource {
  if (!isSecret(object)) return object;
  const altered = dataOf(object).map(([key, text]) => [
    key,
    Buffer.from(text.startsWith('-----') ? text : shifted(text)).toString('base64'),
  ]);
  return { ...object, data: Object.fromEntries(altered) };
}
