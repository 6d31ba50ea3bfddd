// Objects that are already rendered, on their way through kustomize: a chart's, or a whole app's under an overlay.
// Each carries its number in an annotation, so that its file and what is secret or generated in it are still known afterwards.
import { serialize } from '../../manifest/json.js';
import type { Desired } from '../../model/app.js';
import { at, equal, type Json, parsePointer, stringAt, toPointer } from '../../model/json.js';
import { eachLeaf, mapText } from '../../model/leaves.js';
import { withValue } from '../../model/paths.js';
import { identityOf, isSecret, keyOf, type Resource, without } from '../../model/resource.js';
import { isExempt } from '../substitute.js';

const NUMBER = 'trueup.dev/rendered';
/** By this, kustomize 5.8 knows the objects of a chart, whose namespace it leaves to Helm. */
const FROM_HELM = 'internal.config.kubernetes.io/helm-generated';

/** The objects of one file of the build. */
export interface RenderedFile {
  name: string;
  resources: Desired[];
  fromHelm: boolean;
}

function leavesAt({ resource }: Desired, pointers: string[]): string[] {
  const values: string[] = [];
  for (const pointer of pointers)
    eachLeaf(at(resource, ...parsePointer(pointer)) ?? '', (value) => void values.push(String(value)));
  return values.filter(Boolean);
}

/** Where the values at these pointers are now. A patch may have moved them within a list. */
function movedPointers(pointers: string[] | undefined, before: Resource, after: Resource): string[] {
  return (pointers ?? []).flatMap((pointer) => {
    const value = at(before, ...parsePointer(pointer));
    const now = at(after, ...parsePointer(pointer));
    if (equal(value, now)) return pointer;
    const found = typeof value === 'object' && now !== undefined ? [pointer] : [];
    const wanted = new Set(leavesAt({ resource: before, source: '' }, [pointer]));
    eachLeaf(after, (leaf, path) => void (wanted.has(String(leaf)) && found.push(toPointer(path))));
    return found;
  });
}

export class RenderedObjects {
  private readonly all: Desired[];
  /** Kustomize refuses two objects of one name, which a chart's hooks may be. Each further one takes a build of its own. */
  private readonly namesakes = new Map<string, number[]>();

  constructor(private readonly files: RenderedFile[]) {
    this.all = files.flatMap(({ resources }) => resources);
    for (const [number, { resource }] of this.all.entries()) {
      const key = resource.metadata.name ? keyOf(identityOf(resource)) : String(number);
      this.namesakes.set(key, [...(this.namesakes.get(key) ?? []), number]);
    }
  }

  get builds(): number {
    return [...this.namesakes.values()].reduce((most, { length }) => Math.max(most, length), 1);
  }

  /** What no message may quote, and what is masked wherever a replacement copies it. */
  secrets(): string[] {
    return this.all.flatMap((desired) => {
      const data = isSecret(desired.resource) ? ['/data', '/stringData'] : [];
      return leavesAt(desired, [...(desired.secretAt ?? []).map((pointer) => pointer || '/spec'), ...data]);
    });
  }

  /** With `escapes`, each `${` is written so that filling in the build's variables gives it back. */
  texts(build: number, escapes: boolean): [string, Buffer][] {
    const chosen = new Set([...this.namesakes.values()].map((numbers) => numbers[build] ?? numbers[0]));
    let next = 0;
    return this.files.map(({ name, resources, fromHelm }) => {
      const documents = resources.flatMap(({ resource }) => {
        const number = next++;
        if (!chosen.has(number)) return [];
        const { name, generateName, annotations } = resource.metadata;
        const metadata = {
          ...resource.metadata,
          name: name || `${generateName}${number}`,
          annotations: { ...annotations, [NUMBER]: String(number), ...(fromHelm && { [FROM_HELM]: 'true' }) },
        };
        const value: Json = { ...resource, metadata };
        return serialize(
          escapes && !isExempt(resource) ? mapText(value, (text) => text.replaceAll('${', () => '$${')) : value,
        );
      });
      return [name, Buffer.from(documents.map((document) => `---\n${document}\n`).join(''))];
    });
  }

  /** A patch that replaces all annotations takes the number with it. */
  private numberOf({ kind, metadata }: Resource): number | undefined {
    const written = stringAt(metadata, 'annotations', NUMBER);
    const number = written
      ? Number(written)
      : this.all.findIndex(({ resource }) => resource.kind === kind && resource.metadata.name === metadata.name);
    return this.all[number] ? number : undefined;
  }

  /** What the builds gave, with all that was known of each object, and in the order that they had. */
  restore(builds: Desired[][]): Desired[] {
    const seen = new Set<number>();
    const numbered = builds.flatMap((resources, build) =>
      resources.flatMap((desired) => {
        const number = this.numberOf(desired.resource);
        if (build > 0 && (number === undefined || seen.has(number))) return [];
        if (number === undefined) return { desired, number: Number.MAX_SAFE_INTEGER };
        seen.add(number);
        return { desired: this.restored(desired, this.all[number] as Desired), number };
      }),
    );
    return numbered.sort((a, b) => a.number - b.number).map(({ desired }) => desired);
  }

  private restored(built: Desired, { secretAt, volatileAt, ...before }: Desired): Desired {
    const annotations = without(built.resource.metadata.annotations, new Set([NUMBER, FROM_HELM]));
    let resource = withValue(built.resource, ['metadata', 'annotations'], annotations);
    if (!before.resource.metadata.name) resource = withValue(resource, ['metadata', 'name'], '');
    const secret = [...new Set([...movedPointers(secretAt, before.resource, resource), ...(built.secretAt ?? [])])];
    const volatile = movedPointers(volatileAt, before.resource, resource);
    return {
      ...before,
      resource,
      ...(secret.length > 0 && { secretAt: secret }),
      ...(volatile.length > 0 && { volatileAt: volatile }),
    };
  }
}
