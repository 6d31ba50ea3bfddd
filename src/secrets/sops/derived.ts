import type { Desired, Rendering } from '../../model/app.js';
import { at } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import type { Resource } from '../../model/resource.js';
import { type Format, type Leaf, spliced } from './format.js';
import { withSecretsAt } from './trace.js';

// A hash or a fragment of a secret looks like nothing in it. It gives itself away by changing when the secret does.

/** Booleans are changed in a run of their own, since they switch whole parts on and off. */
const SORTS = ['text', 'boolean'] as const;
type Sort = (typeof SORTS)[number];

/** A decrypted file with its secrets of one sort changed. */
export type Decoys = Partial<Record<Sort, Buffer>>;

const HASH = /[\da-f]{32}/;

/** Every letter and digit changes, and the shape stays, so that templates and kustomize still take it. */
export function shifted(text: string): string {
  const wrapped: Record<string, string> = { 9: '1', z: 'a', Z: 'A' };
  return text.replace(/[a-z\d]/gi, (char) => wrapped[char] ?? String.fromCharCode(char.charCodeAt(0) + 1));
}

export function decoysOf(plain: string, format: Format, secrets: Leaf[]): Decoys {
  const spelling = ({ value }: Leaf): string => {
    if (typeof value === 'boolean') return String(!value);
    return typeof value === 'string' ? format.quote(shifted(value)) : String(value).replace(/\d/g, shifted);
  };
  const decoys: Decoys = {};
  for (const [sort, leaves] of groupBy(secrets, ({ value }) => (typeof value === 'boolean' ? 'boolean' : 'text'))) {
    const edits = leaves.map((leaf) => ({
      ...leaf,
      text: spelling(leaf) + (plain[leaf.end - 1] === '\n' ? '\n' : ''),
    }));
    decoys[sort as Sort] = Buffer.from(spliced(plain, edits));
  }
  return decoys;
}

export function mapDecoys(decoys: Decoys, change: (bytes: Buffer) => Promise<Buffer>): Promise<Decoys> {
  const changed = Object.entries(decoys).map(async ([sort, bytes]) => [sort, await change(bytes)] as const);
  return Promise.all(changed).then(Object.fromEntries);
}

/** By name, or by position where a secret is part of the name. */
function twinsAmong(real: Desired[], decoyed: Desired[]): (desired: Desired) => Resource | undefined {
  const originOf = ({ resource, source }: Desired): string => `${resource.kind} ${source}`;
  const nameOf = ({ resource: { metadata } }: Desired): string => `${metadata.namespace}/${metadata.name}`;
  const [ours, theirs] = [groupBy(real, originOf), groupBy(decoyed, originOf)];
  return (desired) => {
    const [peers = [], others = []] = [ours.get(originOf(desired)), theirs.get(originOf(desired))];
    const named = others.find((other) => nameOf(other) === nameOf(desired));
    return (named ?? (peers.length === others.length ? others[peers.indexOf(desired)] : undefined))?.resource;
  };
}

/** Sets `secretAt` wherever a value comes out differently when `render` is given decoys in place of some files. */
export async function withDerived(
  real: Desired[],
  decoys: ReadonlyMap<string, Decoys>,
  render: (replaced: [string, Buffer][]) => Promise<Rendering>,
): Promise<Desired[]> {
  // Names are always shown, so nothing is gained by hiding a reference to one.
  const names = new Set(real.map(({ resource }) => resource.metadata.name));
  let resources = real;
  for (const sort of SORTS) {
    const replaced = [...decoys].flatMap(([name, { [sort]: bytes }]): [string, Buffer][] =>
      bytes ? [[name, bytes]] : [],
    );
    if (replaced.length === 0) continue;
    // A chart may check its values, and refuse the decoys.
    const decoyed = await render(replaced).catch(() => undefined);
    const twinOf = twinsAmong(resources, decoyed?.resources ?? []);
    resources = resources.map((desired) => {
      const twin = twinOf(desired);
      return withSecretsAt(desired, (value, path) => {
        const other = at(twin, ...path);
        if (other === undefined) return sort === 'text' && HASH.test(String(value));
        return (
          other !== value && (sort === 'text' ? !names.has(String(value)) : /\b(true|false)\b/i.test(String(value)))
        );
      });
    });
  }
  return resources;
}
