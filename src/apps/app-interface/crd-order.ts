import { remember } from '../../model/memo.js';
import { Fault, ifValid } from './data/fault.js';
import type { Data } from './data/load.js';
import type { Entry } from './data/providers.js';
import type { Namespace } from './data/schemas.js';
import { itemsIn } from './entries.js';

/** For each namespace, the other namespaces that declare the CRDs which it uses. */
export type CrdDependencies = Map<Namespace, Namespace[]>;

const CRD = 'CustomResourceDefinition';
// From the text, so that no template need be rendered for it. A miss costs only a second pass.
const DEFINED_KIND = /\bnames["']?\s*:[\s\S]{0,2000}?\bkind["']?\s*:\s*["']?(\w+)/g;
const PROVIDED_KIND: Record<string, string> = { route: 'Route', 'prometheus-rule': 'PrometheusRule' };

function entriesIn(namespace: Namespace): Entry[] {
  return (ifValid(() => itemsIn(namespace)) ?? []).flatMap((item) => (item instanceof Fault ? [] : item));
}

function kindsUsed(namespace: Namespace): string[] {
  const managed = (ifValid(() => namespace.managedResourceTypes) ?? []).map((type) => type.replace(/\..*/, ''));
  return [...managed, ...entriesIn(namespace).flatMap(({ provider }) => PROVIDED_KIND[provider] ?? [])];
}

async function kindsDefined(namespace: Namespace, data: Data): Promise<string[]> {
  const paths = entriesIn(namespace).flatMap((entry) =>
    entry.provider.startsWith('resource') ? (ifValid(() => entry.path) ?? []) : [],
  );
  const texts = (await Promise.all(paths.map(data.resource))).map(String).filter((text) => text.includes(CRD));
  return texts.flatMap((text) => [...text.matchAll(DEFINED_KIND)].map(([, kind = '']) => kind));
}

export async function findCrdDependencies(data: Data): Promise<CrdDependencies> {
  const crdDependencies: CrdDependencies = new Map();
  const waitsFor = (one: Namespace, other: Namespace): boolean =>
    one === other || (crdDependencies.get(one) ?? []).some((next) => waitsFor(next, other));
  for (const crdNamespace of data.namespaces.filter((namespace) => kindsUsed(namespace).includes(CRD))) {
    const kinds = await kindsDefined(crdNamespace, data);
    for (const user of data.namespaces.filter(({ cluster }) => cluster === crdNamespace.cluster)) {
      // Of two that need each other, one must go first.
      if (kindsUsed(user).some((kind) => kinds.includes(kind)) && !waitsFor(crdNamespace, user)) {
        remember(crdDependencies, user, (): Namespace[] => []).push(crdNamespace);
      }
    }
  }
  return crdDependencies;
}
