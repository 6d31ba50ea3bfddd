import { serialize } from '../../../manifest/json.js';
import type { Path } from '../../../model/json.js';
import { fieldError } from '../../units/fields.js';
import { type Cluster, clustersOf, SECRET_TYPE, secretsOfType } from '../clusters.js';
import { selects } from '../selector.js';
import type { SetContext } from './context.js';
import { flattened, normalized, type Parameters } from './parameters.js';
import type { Generator } from './schema.js';

/** Where git and config.toml give no cluster a label, the Secrets that Argo CD left on the cluster may. */
async function knownClusters({ scope, namespaces }: SetContext, needsMetadata: boolean): Promise<Cluster[]> {
  const clusters = await clustersOf(scope, await secretsOfType(scope, namespaces, 'cluster'));
  if (!needsMetadata || clusters.some(({ metadata }) => metadata)) return clusters;
  const live = await Promise.all(namespaces.map((namespace) => scope.liveSecrets(namespace, `${SECRET_TYPE}=cluster`)));
  return clustersOf(scope, live.flat());
}

export async function clusterParameters(
  context: SetContext,
  { selector = {} }: NonNullable<Generator['clusters']>,
  field: Path,
): Promise<Parameters[]> {
  const { definition, scope, isGo } = context;
  const keys = [...Object.keys(selector.matchLabels ?? {}), ...(selector.matchExpressions ?? []).map(({ key }) => key)];
  const needsMetadata =
    keys.some((key) => key !== SECRET_TYPE) ||
    /metadata\.(labels|annotations)/.test(serialize(definition.resource.spec ?? null));
  const clusters = await knownClusters(context, needsMetadata);
  if (needsMetadata && !clusters.some(({ metadata }) => metadata)) {
    const message =
      "needs the clusters' labels or annotations: give them under [clusters] in config.toml, or commit the cluster Secrets";
    throw await fieldError(definition, field, message, scope.context.clusterReader ? 'missing-input' : 'cluster-input');
  }
  return clusters.flatMap(({ name, server, project = '', metadata, key }): Parameters[] => {
    // Only the cluster that Argo CD runs on does without a Secret, and then only an empty selector takes it.
    const hasSecret = !!metadata || key !== scope.cluster;
    if (hasSecret ? !selects(selector, metadata?.labels ?? { [SECRET_TYPE]: 'cluster' }) : keys.length > 0) return [];
    const parameters = { name, nameNormalized: normalized(name), server, project, metadata };
    return [isGo ? parameters : flattened(parameters)];
  });
}
