import type { Problem } from '../../model/problem.js';
import type { DataFile } from './data/files.js';
import type { Data } from './data/load.js';
import { SCHEMA } from './data/schemas.js';
import type { Integration } from './integration.js';

/** What one integration's subcommand was asked to cover. An empty list means all. */
interface RunScope {
  integration: Integration;
  clusters: string[];
  namespaces: string[];
  /** `--internal` or `--external`. */
  byInternal: boolean;
}

const SCHEMA_LINE = /\$schema["']?\s*:\s*["']?(\/[\w./-]+)/g;

/** For a file that does not parse, whatever its text claims. */
function schemasOf(file: DataFile): string[] {
  return file.fault ? [...file.text.matchAll(SCHEMA_LINE)].map(([, schema = '']) => schema) : [file.schema];
}

/** Whether a file may describe one of the wanted clusters or namespaces, which the run would then miss. */
function mayHide(file: DataFile, wanted: string[], known: { name: string; place: { file: string } }[]): boolean {
  if (known.some(({ place }) => place.file === file.path)) return false;
  const isUncertain = (name: string): boolean => file.text.includes(name) || !known.some((each) => each.name === name);
  return wanted.length === 0 || wanted.some(isUncertain);
}

/**
 * Whether an error of the listing may leave this run incomplete. A file that is reached by a reference never does:
 * the apps that follow the reference fail by themselves.
 */
export function affectsRun({ code, source = '' }: Problem, run: RunScope, data: Data): boolean {
  const file = data.files.get(source.replace(/:\d+$/, ''));
  if (!file) return code === 'name-collision';
  const { integration, clusters, namespaces, byInternal } = run;
  const matters = (schema: string): boolean => {
    if (schema === SCHEMA.cluster) return byInternal || mayHide(file, clusters, data.clusters);
    if (schema !== SCHEMA.namespace) return integration.scansSchemas?.includes(schema) ?? false;
    const within = data.namespaces.filter(
      ({ cluster, place }) => clusters.length === 0 || clusters.includes(cluster.name) || place.file === file.path,
    );
    return integration.per === 'namespace' && mayHide(file, namespaces, within);
  };
  const schemas = schemasOf(file);
  return schemas.length === 0 || schemas.some(matters);
}
