// The files of `--rules`: manifests for what the cluster has and git lacks. `trueup export-rules` writes them.
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { loadManifests } from '../../manifest/load.js';
import type { Desired } from '../../model/app.js';
import { numberAt, stringAt } from '../../model/json.js';
import { messageOf, placeOf, UsageError } from '../../model/problem.js';
import { isSecret, type Resource } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { minorOf } from '../../sandbox/version.js';

const HEADER = { apiVersion: 'trueup.dev/v1', kind: 'ClusterRules' };
const FORMAT = 1;

/** What was supplied for one cluster. */
export interface ClusterRules {
  objects: Desired[];
  kubernetesVersion?: string;
  /** Some of it is an export of this cluster. */
  exported: boolean;
}

/** In its file, the objects after a header are for that cluster alone. Those before any are for every cluster. */
export function headerFor(cluster: string, kubernetesVersion: string): Resource {
  return { ...HEADER, metadata: { name: cluster }, format: FORMAT, kubernetesVersion };
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const names = await readdir(path, { recursive: true });
  return names
    .filter((name) => /\.(ya?ml|json)$/i.test(name))
    .sort()
    .map((name) => join(path, name));
}

async function objectsIn(file: string): Promise<Desired[]> {
  const { resources, errors } = await loadManifests(await readFile(file), file);
  if (errors[0]) throw new UsageError('bad-rules', errors[0].message, errors[0].source);
  return resources;
}

function checkHeader(header: Desired, clusters: string[]): void {
  const { resource } = header;
  const refuse = (why: string): UsageError => new UsageError('bad-rules', why, placeOf(header));
  const { name } = resource.metadata;
  if (resource.apiVersion !== HEADER.apiVersion || (numberAt(resource, 'format') ?? FORMAT) > FORMAT)
    throw refuse('these rules were exported by a newer trueup. Upgrade this one, or export them again with it');
  if (!clusters.includes(name))
    throw refuse(
      `these rules are for the cluster "${name}", and there is no such cluster${didYouMean(name, clusters)}`,
    );
  if (minorOf(stringAt(resource, 'kubernetesVersion') ?? '') === undefined)
    throw refuse('kubernetesVersion must be text such as "v1.33.4"');
}

/** Reads files and folders, and gives each cluster's share. */
export async function readRules(paths: string[], clusters: string[]): Promise<(cluster: string) => ClusterRules> {
  const headers = new Map<string, Resource>();
  const objects: { cluster?: string; desired: Desired }[] = [];
  for (const path of paths) {
    const files = await filesAt(path)
      .then((found) => Promise.all(found.map(objectsIn)))
      .catch((error: unknown) => {
        throw error instanceof UsageError ? error : new UsageError('bad-rules', `--rules: ${messageOf(error)}`);
      });
    if (files.flat().length === 0) throw new UsageError('bad-rules', `--rules: ${path} holds no manifest`);
    for (const file of files) {
      let cluster: string | undefined;
      for (const desired of file) {
        const { resource } = desired;
        if (isSecret(resource)) throw new UsageError('bad-rules', 'a rehearsal takes no Secret', placeOf(desired));
        if (resource.kind !== HEADER.kind || !resource.apiVersion.startsWith('trueup.dev/')) {
          objects.push({ cluster, desired });
          continue;
        }
        checkHeader(desired, clusters);
        cluster = resource.metadata.name;
        headers.set(cluster, resource);
      }
    }
  }
  return (name) => ({
    objects: objects.filter(({ cluster = name }) => cluster === name).map(({ desired }) => desired),
    kubernetesVersion: stringAt(headers.get(name), 'kubernetesVersion'),
    exported: headers.has(name),
  });
}
