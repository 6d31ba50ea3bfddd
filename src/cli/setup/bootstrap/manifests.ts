import { readFile } from 'node:fs/promises';
import { parseDocuments } from '../../../manifest/parse.js';
import { type JsonObject, objectAt, type Path } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import { packageFile } from '../package-file.js';
import { type Flags, SELF } from './config.js';

const CONTAINER = ['spec', 'template', 'spec', 'containers', 0];

async function readPart(name: string): Promise<Resource[]> {
  const file = packageFile(`config/parts/${name}/resources.yaml`);
  const { documents } = await parseDocuments(await readFile(file, 'utf8'), file);
  return documents.map(({ value }) => value as Resource);
}

function set(resource: Resource, path: Path, fields: JsonObject): void {
  Object.assign(objectAt(resource, ...path) ?? {}, fields);
}

/** Each pod takes its shard from the number that ends its name. */
function shard(deployment: Resource, shards: number, by?: string): void {
  deployment.kind = 'StatefulSet';
  set(deployment, ['spec'], {
    replicas: shards,
    serviceName: SELF,
    podManagementPolicy: 'Parallel',
    strategy: undefined,
  });
  const container = objectAt(deployment, ...CONTAINER);
  set(deployment, CONTAINER, {
    args: [container?.args ?? [], '--shards', String(shards), by ? ['--shard-by', by] : []].flat(),
  });
}

/** The parts that the kustomizations in config/ are made of, filled in. */
export async function manifestsFor(flags: Flags, config: string): Promise<Resource[]> {
  const { namespace, image, shards } = flags;
  const parts = [
    flags.singleNamespace ? 'single-namespace' : 'cluster-wide',
    'common',
    flags.cronjob ? 'cronjob' : 'daemon',
  ];
  const resources = (await Promise.all(parts.map(readPart))).flat();
  const clusterRole = namespace === SELF ? SELF : `${SELF}-${namespace}`;
  for (const resource of resources) {
    const { kind, metadata } = resource;
    if (metadata.namespace) metadata.namespace = namespace;
    if (kind === 'Namespace') metadata.name = namespace;
    if (kind.startsWith('ClusterRole')) metadata.name = clusterRole;
    if (kind === 'ClusterRoleBinding') set(resource, ['roleRef'], { name: clusterRole });
    if (kind.endsWith('RoleBinding')) set(resource, ['subjects', 0], { namespace });
    if (kind === 'ConfigMap') resource.data = { 'config.toml': config };
    if (kind === 'CronJob') set(resource, ['spec', 'jobTemplate', ...CONTAINER], { image });
    if (kind === 'Deployment') set(resource, CONTAINER, { image });
    if (kind === 'Deployment' && shards) shard(resource, shards, flags.shardBy);
  }
  return resources;
}
