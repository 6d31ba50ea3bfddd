import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { Rendering, ResolveRequest } from '../../model/app.js';
import type { SecretStore } from '../../secrets/store.js';
import { attempt, Fault } from './data/fault.js';
import type { Cluster, Namespace } from './data/schemas.js';
import type { ClusterIntegration, DesiredState, Inputs, NamespaceIntegration } from './integration.js';
import { renderEntries } from './providers/index.js';
import { secretsFor } from './providers/secrets.js';

/** One integration in one namespace, or on one cluster. Each becomes an app. */
export interface AppTarget {
  integration: NamespaceIntegration | ClusterIntegration;
  cluster: Cluster;
  /** Absent for an integration that works on whole clusters. */
  namespace?: Namespace;
}

/** Throws a Fault when the fields that decide it are broken. */
export function isEnabled({ integration, cluster, namespace }: AppTarget): boolean {
  const disabled = cluster.disable?.integrations ?? [];
  if (disabled.includes(integration.name) || disabled.includes(integration.mark ?? '')) return false;
  if (integration.per === 'cluster') return integration.covers?.(cluster) ?? true;
  return namespace !== undefined && (integration.covers?.(namespace) ?? true);
}

export function desiredStateOf(target: AppTarget, inputs: Inputs): DesiredState {
  const { integration, cluster, namespace } = target;
  const state = attempt((): DesiredState => {
    isEnabled(target);
    if (integration.per === 'cluster') return integration.desire(cluster, inputs);
    if (!namespace) return {};
    // Deleting the namespace deletes its objects. The app stays listed, empty, so that it is not reported as an orphan.
    if (namespace.delete && !integration.deletes)
      return { spare: () => 'with delete: true, it goes when the namespace does' };
    return integration.desire(namespace, inputs);
  });
  return state instanceof Fault ? { faults: [state] } : state;
}

export async function renderDesiredState(
  state: DesiredState,
  { app, namespace }: { app: string; namespace?: Namespace },
  { snapshot: { data }, settings, store }: { snapshot: Inputs; settings: AppInterfaceSettings; store: SecretStore },
  request: ResolveRequest,
): Promise<Rendering> {
  const { resources = [], faults = [], warnings = [], entries = [], absent, spare, postponed } = state;
  const errors = await Promise.all(faults.map(data.problemOf));
  if (!namespace || entries.length === 0) return { resources, absent, spare, postponed, errors, warnings };
  const secrets = secretsFor(namespace, { data, store, settings }, request);
  const provided = await renderEntries(state, { app, namespace, data, secrets });
  return {
    absent,
    spare,
    postponed,
    pins: secrets.pins(),
    resources: [...resources, ...provided.resources],
    errors: [...errors, ...provided.errors],
    warnings: [...warnings, ...provided.warnings, ...secrets.warnings(namespace.place.file)],
  };
}
