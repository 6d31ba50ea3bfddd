import { posix } from 'node:path';
import type { ResolveRequest } from '../../../model/app.js';
import { type Path, stringAt } from '../../../model/json.js';
import type { Pin } from '../../../model/pin.js';
import type { Tree } from '../../../sources/tree.js';
import type { Definition, ObjectName, ResolveScope } from '../../units/types.js';
import type { Installation } from '../installation.js';

/** The files that source-controller would serve for a source. */
export interface Artifact {
  tree: Tree;
  pins: Pin[];
  /** The tree that people edit, and what a path of the artifact is called there. */
  files: Tree;
  pathOf(path: string): string;
  /** For a GitRepository: the same at another commit. */
  at?(commit: string): Promise<Artifact>;
}

/** A field of one definition that names another. */
export interface Reference {
  from: Definition;
  field: Path;
  to: ObjectName;
}

/** One unit's way to its sources. */
export interface SourceContext {
  scope: ResolveScope;
  request: ResolveRequest;
  installation: Installation;
  definitionOf(reference: Reference): Promise<Definition>;
  artifact(reference: Reference): Promise<Artifact>;
}

/** As Flux reads a path in a source: a leading slash is its root, and `..` stops there. */
export function inSource(path = ''): string {
  return posix.normalize(`/${path}`).replace(/^\/|\/$/g, '');
}

export function referenceAt(
  from: Definition,
  field: Path,
  kind = stringAt(from.resource, ...field, 'kind'),
): Reference {
  const [name = '', namespace] = ['name', 'namespace'].map((key) => stringAt(from.resource, ...field, key));
  return { from, field, to: { kind: kind ?? '', name, namespace: namespace || from.namespace } };
}
