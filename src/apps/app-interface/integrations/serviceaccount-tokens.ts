import { hash } from 'node:crypto';
import { registerAppSecret } from '../../../log/secrets.js';
import type { Desired } from '../../../model/app.js';
import type { ClusterReader } from '../../../model/cluster-reader.js';
import { stringAt } from '../../../model/json.js';
import { OPTION } from '../../../model/marks.js';
import type { Problem } from '../../../model/problem.js';
import type { Resource } from '../../../model/resource.js';
import { Fault } from '../data/fault.js';
import type { Namespace, TokenCopy } from '../data/schemas.js';
import type { DesiredState, LiveInputs, NamespaceIntegration } from '../integration.js';
import { appName } from '../names.js';
import { tokenCopiesIn } from '../token-copies.js';
import { namespaces } from './namespaces.js';
import { resources } from './resources.js';

const TOKEN_TYPE = 'kubernetes.io/service-account-token';
const ACCOUNT = 'kubernetes.io/service-account.name';
const STAND_IN = btoa('stand-in');

function nameOf({ name, namespace, serviceAccountName }: TokenCopy): string {
  return name ?? `${namespace.cluster.name}-${namespace.name}-${serviceAccountName}`;
}

function copyOf(copy: TokenCopy, into: Namespace, token: string): Desired {
  const metadata = { name: nameOf(copy), namespace: into.name };
  return {
    resource: { apiVersion: 'v1', kind: 'Secret', metadata, type: 'Opaque', data: { token } },
    source: copy.place.file,
  };
}

/** The cluster fills it in. It is never pruned, since that would revoke the token wherever else it has gone. */
function tokenRequest(account: string, { name: namespace, place }: Namespace): Desired {
  // qontract-reconcile's suffix is random. This one is the same in a preview and its apply.
  const name = `${account}-token-${hash('sha256', account).slice(0, 5)}`;
  const metadata = { name, namespace, annotations: { [ACCOUNT]: account, [OPTION.prune]: 'false' } };
  return { resource: { apiVersion: 'v1', kind: 'Secret', metadata, type: TOKEN_TYPE }, source: place.file };
}

/** The account's token Secrets, by name. Undefined when there is none, and no such account either. */
async function tokensOf(account: string, home: Namespace, live: ClusterReader): Promise<Resource[] | undefined> {
  const where = { cluster: home.cluster.name, namespace: home.name, apiVersion: 'v1' };
  const all = await live.list({ ...where, kind: 'Secret' }, { fieldSelector: `type=${TOKEN_TYPE}` });
  const tokens = all.filter(({ metadata }) => metadata.annotations?.[ACCOUNT] === account);
  return tokens.length > 0 || (await live.get({ ...where, kind: 'ServiceAccount', name: account }))
    ? tokens
    : undefined;
}

/** A token Secret for each account of this namespace that another asks for, unless it has one from elsewhere. */
async function requests(accounts: string[], home: Namespace, live: ClusterReader): Promise<Desired[]> {
  const wanted: Desired[] = [];
  for (const account of accounts) {
    const request = tokenRequest(account, home);
    const names = (await tokensOf(account, home, live))?.map(({ metadata }) => metadata.name);
    if (names?.length === 0 || names?.includes(request.resource.metadata.name)) wanted.push(request);
  }
  return wanted;
}

async function copies(
  wanted: TokenCopy[],
  into: Namespace,
  live: ClusterReader,
  { isClusterLogin }: LiveInputs,
): Promise<DesiredState & { resources: Desired[] }> {
  const [found, warnings, faults]: [Desired[], Problem[], Fault[]] = [[], [], []];
  const pending = new Set<string>();
  for (const copy of wanted) {
    const { namespace: home, serviceAccountName: account, place } = copy;
    const subject = `ServiceAccount ${home.name}/${account} on ${home.cluster.name}`;
    if (isClusterLogin(home.cluster, `system:serviceaccount:${home.name}:${account}`)) {
      faults.push(
        new Fault('secret-refused', `${subject} is the cluster's login, whose token git may not read`, place),
      );
      continue;
    }
    const tokens = await tokensOf(account, home, live);
    const token = tokens?.map((secret) => stringAt(secret, 'data', 'token')).find(Boolean);
    if (token) {
      registerAppSecret(appName(serviceAccountTokens.name, into.name), Buffer.from(token, 'base64').toString());
      found.push(copyOf(copy, into, token));
      continue;
    }
    pending.add(nameOf(copy));
    const why = tokens ? 'has no token yet. A later run copies it, once the cluster has issued one' : 'does not exist';
    const message = `Secret ${nameOf(copy)} is not written: ${subject} ${why}`;
    warnings.push({ code: 'token-pending', message, source: place.file });
  }
  const spare = ({ name }: { name: string }): string | undefined =>
    pending.has(name) ? 'its account has no token now' : undefined;
  const postponed = pending.size > 0 ? `there is no token yet for ${[...pending].join(', ')}` : undefined;
  return { resources: found, warnings, faults, spare, postponed };
}

/** One copy for each name. A shared file may repeat what the namespace says. */
function distinctCopies(namespace: Namespace): TokenCopy[] {
  const byName = new Map<string, TokenCopy>();
  for (const copy of tokenCopiesIn(namespace)) {
    const earlier = byName.get(nameOf(copy)) ?? copy;
    if (earlier.namespace !== copy.namespace || earlier.serviceAccountName !== copy.serviceAccountName)
      throw new Fault(
        'duplicate',
        `another token, in ${earlier.place.file}, is also named "${nameOf(copy)}"`,
        copy.place,
      );
    if (copy.namespace.delete)
      throw new Fault('bad-data', `the token's namespace, "${copy.namespace.name}", has delete: true`, copy.place);
    byName.set(nameOf(copy), earlier);
  }
  return [...byName.values()];
}

export const serviceAccountTokens: NamespaceIntegration = {
  name: 'openshift-serviceaccount-tokens',
  summary: "copy service accounts' tokens to other namespaces and clusters",
  optIn: true,
  per: 'namespace',
  after: [namespaces, resources],
  kinds: ['Secret'],
  desire(namespace, { lentAccounts }) {
    const wanted = distinctCopies(namespace);
    const accounts = [...(lentAccounts().get(namespace) ?? [])];
    if (wanted.length + accounts.length === 0) return {};
    return {
      resources: wanted.map((copy) => copyOf(copy, namespace, STAND_IN)),
      async withLive(live, inputs) {
        const state = await copies(wanted, namespace, live, inputs);
        return { ...state, resources: [...state.resources, ...(await requests(accounts, namespace, live))] };
      },
    };
  },
};
