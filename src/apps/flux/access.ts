// Where a unit's objects go, and with whose rights. Flux leaves tenants to RBAC when it stores their definitions.
// trueup stores none, so it has to work out from the tree what RBAC would have allowed.
import type { Rendering } from '../../model/app.js';
import { listAt, stringAt } from '../../model/json.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityOf } from '../../model/resource.js';
import { fieldError } from '../units/fields.js';
import type { Definition, UnitScope } from '../units/types.js';
import type { Installation } from './installation.js';
import { isController, isDefinition } from './kinds.js';
import type { UnitSpec } from './schemas.js';
import { parseValues } from './values.js';

export interface Access {
  cluster?: string;
  serviceAccount?: string;
  /** For a tenant: the namespaces in which it may define units and sources. */
  confinedTo?: string[];
}

/** The namespaces in which the tree makes the account an admin or an editor. Undefined if it does so in all. */
async function boundIn(account: string, scope: UnitScope): Promise<string[] | undefined> {
  const bindings = async (kind: 'RoleBinding' | 'ClusterRoleBinding'): Promise<string[]> =>
    (await scope.rendered(kind, () => true)).flatMap(({ resource }) => {
      const { namespace = '' } = resource.metadata;
      const binds = listAt(resource, 'subjects').some(
        (subject) =>
          stringAt(subject, 'kind') === 'ServiceAccount' &&
          `${stringAt(subject, 'namespace') ?? namespace}/${stringAt(subject, 'name')}` === account,
      );
      return binds ? namespace : [];
    });
  return (await bindings('ClusterRoleBinding')).length > 0 ? undefined : bindings('RoleBinding');
}

/** The Secret's credentials are never used. It only says which of the clusters in config.toml is meant. */
async function clusterOf(
  definition: Definition,
  { kubeConfig }: UnitSpec,
  scope: UnitScope,
): Promise<string | undefined> {
  const { name, key } = { key: undefined, ...(kubeConfig?.secretRef ?? kubeConfig?.configMapRef) };
  if (!name) return undefined;
  const field = ['spec', 'kubeConfig'];
  if (scope.parent?.confinedTo)
    throw await fieldError(
      definition,
      field,
      "is not allowed in a tenant's unit: it would lend it trueup's login to that cluster",
      'not-allowed',
    );
  const kind = kubeConfig?.secretRef ? 'Secret' : 'ConfigMap';
  const [{ data = {} } = {}] = await scope.rendered(
    kind,
    (each) => each.name === name && each.namespace === definition.namespace,
  );
  const config = await parseValues(Buffer.from(data[key ?? 'value'] ?? data['value.yaml'] ?? ''), name).catch(
    () => ({}),
  );
  const only =
    listAt(config, 'clusters').length === 1 ? stringAt(config, 'clusters', 0, 'cluster', 'server') : undefined;
  const short = name.replace(/-kubeconfig$/, '');
  const cluster =
    (await scope.clusterFor({ name })) ?? (await scope.clusterFor({ name: short, server: only ?? data.address }));
  if (cluster) return cluster;
  throw await fieldError(
    definition,
    field,
    `names a cluster that config.toml does not have: add [clusters.${short}]`,
    'unknown-cluster',
  );
}

export async function accessOf(
  definition: Definition,
  spec: UnitSpec,
  scope: UnitScope,
  installation: Installation,
): Promise<Access> {
  const { namespace } = definition;
  const { parent } = scope;
  const cluster = await clusterOf(definition, spec, scope);
  const name = spec.serviceAccountName || installation.defaultServiceAccount;
  const inherited = parent?.confinedTo && parent.policy.serviceAccount;
  const serviceAccount = name ? `${namespace}/${name}` : inherited;
  // trueup stands in for the controllers, whose accounts need not exist.
  const isControllers = namespace === installation.namespace && /^(kustomize|helm)-controller$/.test(name ?? '');
  if (!serviceAccount || (isControllers && !inherited)) return { cluster };
  if (inherited && serviceAccount !== inherited && !(await boundIn(inherited, scope))?.includes(namespace)) {
    const message = `is ${name}, and the tree does not make ${inherited}, which defines this unit, an admin of ${namespace}`;
    throw await fieldError(definition, ['spec', 'serviceAccountName'], message, 'not-allowed');
  }
  const bound = await boundIn(serviceAccount, scope);
  const granted = inherited ? [] : [spec.targetNamespace || namespace];
  return { cluster, serviceAccount, confinedTo: bound && [...new Set([namespace, ...granted, ...bound])].sort() };
}

/** An error for each definition that the tenant's account could not have stored. */
export function trespasses({ resources }: Rendering, { confinedTo, serviceAccount }: Access, home: string): Problem[] {
  return resources.flatMap((desired) => {
    const { resource } = desired;
    const namespace = resource.metadata.namespace ?? home;
    if (!confinedTo || !isDefinition(resource) || (confinedTo.includes(namespace) && !isController(resource)))
      return [];
    const why = isController(resource)
      ? 'set Flux up'
      : `define anything outside ${confinedTo.join(', ')}, where the tree binds it`;
    return {
      code: 'not-allowed',
      message: `${describe(identityOf(resource))}: the account ${serviceAccount} may not ${why}`,
      source: placeOf(desired),
    };
  });
}
