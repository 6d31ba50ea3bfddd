import { posix } from 'node:path';
import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { AppDefinition, AppSource, Policy, Resolved, ResolveRequest } from '../../model/app.js';
import { gitPin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import type { SecretReader, SecretStore } from '../../secrets/store.js';
import type { ListingContext, OrphanedApp } from '../types.js';
import { tokenFor } from './credentials.js';
import { attempt, Fault, ifSound } from './data/fault.js';
import type { Data } from './data/load.js';
import type { Definers } from './definers.js';
import type { Integration } from './integration.js';
import { appName, namespaceOfApp } from './names.js';
import { isDue, type Job, renderWish, wishOf } from './render.js';
import type { Snapshot } from './snapshot.js';

/** A tree at one commit, and the way to others. */
export interface Site {
  context: ListingContext;
  settings: AppInterfaceSettings;
  url: string;
  revision: string;
  snapshot: Snapshot;
  store: SecretStore;
  /** The clusters' tokens, as this listing read them. */
  tokens: SecretReader;
  definers: Definers;
  read(ref: string | undefined): Promise<{ snapshot: Snapshot; revision: string }>;
}

function policyOf(integration: Integration, { policy }: AppInterfaceSettings): Policy {
  return {
    ...policy,
    ...integration.policy,
    ...(policy.maxDeletes !== undefined && { allowMassDelete: false }),
    ignore: [...policy.ignore, ...(integration.policy?.ignore ?? [])],
    takeOver: [...policy.takeOver, `qontract:${integration.mark ?? integration.name}`],
  };
}

function definitionOf(
  integration: Integration,
  cluster: string,
  namespace: string | undefined,
  path: string,
  site: Site,
): AppDefinition {
  const { source, ref, schedule } = site.settings;
  const earlier = integration.per === 'namespace' ? integration.after : [];
  return {
    name: appName(integration.name, namespace),
    cluster,
    integration: integration.name,
    origin: { url: site.url, path },
    ...{ source, ref, schedule, namespace },
    policy: policyOf(integration, site.settings),
    after: earlier.map(({ name }) => ({ name: appName(name, namespace), cluster, needs: 'order' })),
    generated: true,
    sparesUnlisted: true,
    scope: { namespaces: namespace ? [namespace, ''] : [''], kinds: integration.kinds },
  };
}

/** Whether the job's objects are touched with the admin token, or why they should be and cannot. */
function asAdmin({ integration, cluster, namespace }: Job, { context, tokens }: Site): boolean | Fault {
  if (integration.kinds?.includes('Namespace') || context.settings.clusters.has(cluster.name)) return false;
  return attempt(() => Boolean(namespace?.clusterAdmin && tokenFor(cluster, 'clusterAdminAutomationToken', tokens)));
}

/** The same job in another commit's data. */
function counterpart({ integration, cluster, namespace }: Job, data: Data, ref: string): Job {
  const there = {
    integration,
    cluster: data.clusters.find(({ name }) => name === cluster.name),
    namespace: data.namespaces.find((other) => other.name === namespace?.name && other.cluster.name === cluster.name),
  };
  const job = there.cluster && (there.namespace || !namespace) ? { ...there, cluster: there.cluster } : undefined;
  if (job && attempt(() => isDue(job))) return job;
  throw new TrueupError('missing-path', `${appName(integration.name, namespace?.name)} is not described at ${ref}`);
}

function resolved(job: Job, site: Site, request: ResolveRequest): Resolved {
  const { settings, snapshot, revision } = site;
  // No input key: a role expires, and a secret changes, with no commit.
  return {
    revision,
    pins: [gitPin(site.url, revision)],
    inputs: ['data', 'resources'].map((folder) => posix.join(settings.path, folder)),
    render() {
      const wish = wishOf(job, snapshot);
      const admin = request.capabilities && (wish.resources?.length || wish.entries?.length) && asAdmin(job, site);
      return renderWish(admin instanceof Fault ? { faults: [admin] } : wish, job.namespace, site, request);
    },
  };
}

export function appOf(job: Job, site: Site): AppSource {
  const { integration, cluster, namespace } = job;
  const definition = definitionOf(integration, cluster.name, namespace?.name, (namespace ?? cluster).place.file, site);
  if (asAdmin(job, site) === true) definition.policy.admin = true;
  // Only an integration of any kind can hold CRDs. Routes and rules follow it in their own namespace.
  const definers = namespace && !integration.kinds ? site.definers.get(namespace) : undefined;
  for (const { name } of definers ?? []) {
    definition.after.push({ name: appName(integration.name, name), cluster: cluster.name, needs: 'order' });
  }
  return {
    ...definition,
    async resolve(request) {
      if (!request.ref) return resolved(job, site, request);
      const other = { ...site, ...(await site.read(request.ref)) };
      return resolved(counterpart(job, other.snapshot.data, request.ref), other, request);
    },
  };
}

/** An empty app for one whose namespace has left git, if its integration wants one and the leaving is certain. */
export function retired(
  { name, cluster, origin }: OrphanedApp,
  integration: Integration,
  site: Site,
): AppSource | undefined {
  const { snapshot, revision } = site;
  const { data } = snapshot;
  const namespace = namespaceOfApp(name);
  const retire = integration.per === 'namespace' && integration.retire;
  const home = data.clusters.find((each) => each.name === cluster);
  if (!retire || !namespace || !home || origin.url !== site.url) return undefined;
  if (!ifSound(() => !home.disable?.integrations.includes(integration.name))) return undefined;
  const described = data.namespaces.some((each) => each.name === namespace && each.cluster === home);
  const obscured = data.files.has(origin.path) && !data.namespaces.some(({ place }) => place.file === origin.path);
  const named = new RegExp(`\\bname["']?\\s*:\\s*["']?${namespace.replace(/[^\w-]/g, '')}(?![\\w-])`);
  if (described || obscured || data.unclear.some(({ text }) => named.test(text))) return undefined;
  return {
    ...definitionOf(integration, cluster, namespace, origin.path, site),
    ending: 'retire',
    resolve: async (request) => ({
      revision,
      pins: [gitPin(site.url, revision)],
      render: () => renderWish(retire(snapshot), undefined, site, request),
    }),
  };
}
