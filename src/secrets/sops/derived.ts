import type { Desired, Rendering } from '../../model/app.js';
import { at } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import type { Resource } from '../../model/resource.js';
import { type Format, type Leaf, spliced } from './format.js';
import { withSecretsAt } from './trace.js';

// A search for a secret's text misses a hash or a fragment of it. To find those, the app is rendered again with its
// secrets altered, and every value that changes is masked.

/** Booleans are changed in a run of their own, since they switch whole parts on and off. */
const VALUE_TYPES = ['text', 'boolean'] as const;
type ValueType = (typeof VALUE_TYPES)[number];

/** A decrypted file with its secrets of one type altered. */
export type AlteredCopies = Partial<Record<ValueType, Buffer>>;

const HASH = /[\da-f]{32}/;

/** Every letter and digit changes, and the shape stays, so that templates and kustomize still take it. */
export function shifted(text: string): string {
  const wrapped: Record<string, string> = { 9: '1', z: 'a', Z: 'A' };
  return text.replace(/[a-z\d]/gi, (char) => wrapped[char] ?? String.fromCharCode(char.charCodeAt(0) + 1));
}

export function alteredCopiesOf(plain: string, format: Format, secrets: Leaf[]): AlteredCopies {
  const spelling = ({ value }: Leaf): string => {
    if (typeof value === 'boolean') return String(!value);
    return typeof value === 'string' ? format.quote(shifted(value)) : String(value).replace(/\d/g, shifted);
  };
  const altered: AlteredCopies = {};
  for (const [type, leaves] of groupBy(secrets, ({ value }) => (typeof value === 'boolean' ? 'boolean' : 'text'))) {
    const edits = leaves.map((leaf) => ({
      ...leaf,
      text: spelling(leaf) + (plain[leaf.end - 1] === '\n' ? '\n' : ''),
    }));
    altered[type as ValueType] = Buffer.from(spliced(plain, edits));
  }
  return altered;
}

export function mapAlteredCopies(
  altered: AlteredCopies,
  change: (bytes: Buffer) => Promise<Buffer>,
): Promise<AlteredCopies> {
  const changed = Object.entries(altered).map(async ([type, bytes]) => [type, await change(bytes)] as const);
  return Promise.all(changed).then(Object.fromEntries);
}

/** Finds an object in the second rendering: by name, or by position where a secret is part of the name. */
export function matchObjects(real: Desired[], rerendered: Desired[]): (desired: Desired) => Resource | undefined {
  const originOf = ({ resource, source }: Desired): string => `${resource.kind} ${source}`;
  const nameOf = ({ resource: { metadata } }: Desired): string => `${metadata.namespace}/${metadata.name}`;
  const [ours, theirs] = [groupBy(real, originOf), groupBy(rerendered, originOf)];
  return (desired) => {
    const [peers = [], others = []] = [ours.get(originOf(desired)), theirs.get(originOf(desired))];
    const named = others.find((other) => nameOf(other) === nameOf(desired));
    return (named ?? (peers.length === others.length ? others[peers.indexOf(desired)] : undefined))?.resource;
  };
}

/** Sets `secretAt` wherever a value comes out differently when `render` is given altered copies of the decrypted files. */
export async function markDerivedSecrets(
  real: Desired[],
  altered: ReadonlyMap<string, AlteredCopies>,
  render: (replaced: [string, Buffer][]) => Promise<Rendering>,
): Promise<Desired[]> {
  // Names are always shown, so nothing is gained by hiding a reference to one.
  const names = new Set(real.map(({ resource }) => resource.metadata.name));
  let resources = real;
  for (const type of VALUE_TYPES) {
    const replaced = [...altered].flatMap(([name, { [type]: bytes }]): [string, Buffer][] =>
      bytes ? [[name, bytes]] : [],
    );
    if (replaced.length === 0) continue;
    // A chart may check its values, and refuse the altered ones.
    const rerendered = await render(replaced).catch(() => undefined);
    const matchOf = matchObjects(resources, rerendered?.resources ?? []);
    resources = resources.map((desired) => {
      const match = matchOf(desired);
      return withSecretsAt(desired, (value, path) => {
        const other = at(match, ...path);
        if (other === undefined) return type === 'text' && HASH.test(String(value));
        return (
          other !== value && (type === 'text' ? !names.has(String(value)) : /\b(true|false)\b/i.test(String(value)))
        );
      });
    });
  }
  return resources;
}
