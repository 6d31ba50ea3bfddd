import type { AppInterfaceSettings } from '../../config/app-interface.js';
import { clusterSchema, resolveCluster } from '../../config/cluster.js';
import type { ClusterSettings } from '../../config/settings.js';
import { registerSecret } from '../../log/secrets.js';
import { at, listAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { type SecretAddress, type SecretReader, type StoredSecret, textIn } from '../../secrets/store.js';
import { Fault, ifValid, within } from './data/fault.js';
import type { Cluster } from './data/schemas.js';

const TOKEN_FIELDS = ['automationToken', 'clusterAdminAutomationToken'] as const;
type TokenField = (typeof TOKEN_FIELDS)[number];

/** Every store entry that the cluster names as a token, even if it is inactive or its field is invalid. */
export function tokenPaths({ raw }: Cluster): string[] {
  return TOKEN_FIELDS.flatMap((field) => [
    raw[field],
    ...listAt(raw, `${field}s`).map((item) => at(item, 'secret')),
  ]).flatMap((pointer) => stringAt(pointer, 'path') ?? []);
}

function activeToken(cluster: Cluster, field: TokenField): Cluster[TokenField] {
  return cluster[`${field}s`].find(({ active }) => active)?.secret ?? cluster[field];
}

/** What `tokenFor` will read. */
export function tokenAddresses(cluster: Cluster): SecretAddress[] {
  return TOKEN_FIELDS.flatMap(
    (field) =>
      ifValid(() => {
        const pointer = activeToken(cluster, field);
        return pointer && { path: pointer.path, version: pointer.version };
      }) ?? [],
  );
}

function sameServer(a: string, b: string): boolean {
  return a.replace(/\/$/, '') === b.replace(/\/$/, '');
}

/** A token, only if the store itself says that it is for this server: a commit must not be able to redirect it. */
export function tokenFor(
  cluster: Cluster,
  field: TokenField,
  tokens: SecretReader,
): { server: string; token: string; ca?: string } {
  const refuse = (why: string, at: string = field): Fault =>
    new Fault('no-credentials', `cannot use the cluster "${cluster.name}": ${why}`, within(cluster.place, at));
  const { serverUrl } = cluster;
  const pointer = activeToken(cluster, field);
  if (!pointer || !serverUrl) {
    throw refuse(`it has no ${pointer ? 'serverUrl' : field}, and config.toml has no [clusters.${cluster.name}]`);
  }
  let entry: StoredSecret | undefined;
  try {
    entry = tokens.get(pointer.path, pointer.version);
  } catch (error) {
    throw error instanceof TrueupError ? refuse(error.message) : error;
  }
  const stored = entry && textIn(entry, pointer.field);
  const token = stored && pointer.format === 'base64' ? Buffer.from(stored, 'base64').toString().trim() : stored;
  if (!entry || !token) throw refuse(`the secret store has no "${pointer.field}" at "${pointer.path}"`);
  const server = textIn(entry, 'server');
  if (!server) throw refuse(`the store entry "${pointer.path}" must hold "server", the address that its token is for`);
  if (entry.allowNamespaces)
    throw refuse(`the store entry "${pointer.path}" is for namespaces, so it is no cluster token`);
  if (!sameServer(server, serverUrl)) {
    throw refuse(
      `its serverUrl is not the "server" of the store entry "${pointer.path}", so the token is not sent`,
      'serverUrl',
    );
  }
  registerSecret(token);
  return { server, token, ca: textIn(entry, 'ca') };
}

/** Whom the cluster's tokens belong to. A service account's token is a JWT, whose payload names it. */
export function loginsOf(cluster: Cluster, tokens: SecretReader): string[] {
  return TOKEN_FIELDS.flatMap((field) => {
    const payload = ifValid(() => tokenFor(cluster, field, tokens))?.token.split('.')[1] ?? '';
    return /"sub":"([^"]+)"/.exec(Buffer.from(payload, 'base64url').toString())?.[1] ?? [];
  });
}

export function settingsOf({ name }: Cluster, { stateNamespace }: AppInterfaceSettings): ClusterSettings {
  return resolveCluster(name, clusterSchema.parse({ state_namespace: stateNamespace }), '');
}

export function directAccess(cluster: Cluster, tokens: SecretReader): ClusterSettings['direct'] {
  const access = tokenFor(cluster, 'automationToken', tokens);
  return {
    ...access,
    // Only the namespaces that ask for the admin token fail without it.
    adminToken: ifValid(() => tokenFor(cluster, 'clusterAdminAutomationToken', tokens).token),
    // Where the store names a CA, git cannot turn the check off.
    insecureSkipTlsVerify: !access.ca && cluster.insecureSkipTLSVerify,
  };
}
