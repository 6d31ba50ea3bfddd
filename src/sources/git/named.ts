// Git repositories that files name. Unlike a source of config.toml, each goes through the gate, and so do its redirects and submodules.
import { devNull } from 'node:os';
import { join } from 'node:path';
import { addressName, type RemoteAddress } from '../../config/address.js';
import type { Logger } from '../../log/logger.js';
import { remember } from '../../model/memo.js';
import { TrueupError } from '../../model/problem.js';
import { systemAuthorities } from '../../net/trust.js';
import type { ScratchFolders } from '../../programs/scratch.js';
import { FetchError, type GitRequest } from '../fetcher.js';
import { type FetchContext, keyOf } from '../remotes/context.js';
import { addressOf, checkPublic, type Gate, type Route } from '../remotes/gate.js';
import { urlOf } from '../remotes/http.js';
import { ANONYMOUS, entryLogin, type Login, readText, type Secrets, suppliedLogin } from '../remotes/logins.js';
import { highestIn, isFullVersion, parseRange } from '../semver.js';
import type { Tree } from '../tree.js';
import { parseAddress } from './address.js';
import { credentialsFor } from './credentials.js';
import type { GitConfig } from './environment.js';
import { evictMirrors, markUsed } from './evict.js';
import { mirrorDir } from './mirror.js';
import { FULL_ID } from './refs.js';
import type { Remote } from './remote.js';
import { openRepository, TIMEOUT_MS } from './repository.js';
import type { Repository } from './types.js';

const MAX_REDIRECTS = 3;
/** Without a home folder, git finds no credential helper, .netrc or stored header. ssh needs telling. */
const NO_STORED_LOGINS = { HOME: devNull, XDG_CONFIG_HOME: devNull, GIT_CONFIG_GLOBAL: devNull, GIT_ASKPASS: '' };
const NO_STORED_KEYS = '-F /dev/null -o IdentityAgent=none -o IdentitiesOnly=yes -o IdentityFile=/dev/null';

/** The ref that a request comes to, as of the repository's last fetch. */
export async function refFor(
  repository: Repository,
  request: GitRequest,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { ref, orRange, tagPrefix = '' } = request;
  const mayBeRange = orRange && ref && !FULL_ID.test(ref) && !/^[0-9a-f]{7,}$/.test(ref) && parseRange(ref);
  if (!request.range && !mayBeRange) return ref;
  const { branches, tags } = await repository.names(signal);
  if (!request.range && [...branches, ...tags].includes(ref ?? '')) return ref;
  const versionOf = (tag: string): string => tag.slice(tagPrefix.length);
  const versions = tags.filter((tag) => tag.startsWith(tagPrefix) && isFullVersion(versionOf(tag)));
  return `refs/tags/${highestIn(versions, versionOf, request.range || (ref as string), repository.url)}`;
}

function gitUrlOf({ address, folder, remote }: Route, written: string): string {
  if (folder) return folder;
  if (address.scheme === 'oci') throw new FetchError('bad-address', `${addressName(address)} is not a git repository`);
  if (address.scheme !== 'ssh') return urlOf({ address: { ...address, query: '' } });
  const user = remote.username ?? address.username ?? remote.prefix.username;
  const host = `${user ? `${encodeURIComponent(user)}@` : ''}${address.host}`;
  // In "host:path" the path starts at the user's home folder.
  const isFromHome = !remote.mirror && /^[^/]+:[^/]/.test(written);
  return isFromHome ? `${host}:${address.path.slice(1)}` : `ssh://${host}${address.path}`;
}

async function filesFor({ remote }: Route, secrets: Secrets): Promise<Map<string, Buffer>> {
  const extra = [remote.caFile && (await readText('ca_file', remote.caFile)), secrets.ca].flatMap((pem) => pem || []);
  const ca = extra.length > 0 ? [...(await systemAuthorities(process.env)), ...extra].join('\n') : undefined;
  const { cert, key, sshKey, knownHosts } = secrets;
  const texts = Object.entries({ ca, cert, key, sshKey, knownHosts });
  return new Map(texts.flatMap(([name, text]) => (text ? [[name, Buffer.from(`${text.trim()}\n`)] as const] : [])));
}

async function pinnedAddresses(route: Route): Promise<GitConfig> {
  const addresses = (await checkPublic(route)).map((each) => (each.includes(':') ? `[${each}]` : each));
  const { scheme, host } = route.address;
  const place = /:\d+$/.test(host) ? host : `${host}:${scheme === 'http' ? 80 : 443}`;
  return addresses.length > 0 && !host.startsWith('[')
    ? [['http.curloptResolve', `${place}:${addresses.join(',')}`]]
    : [];
}

/** A session has one, which owns the repositories that it has opened. */
export class NamedRepositories {
  private readonly opened = new Map<string, Repository>();

  constructor(
    private readonly options: { cacheDir: string; cacheLimitBytes: number; log: Logger; scratch: ScratchFolders },
  ) {}

  /** `commit` is an earlier pin, to use in place of the request's ref. */
  async tree(context: FetchContext, request: GitRequest, commit?: string): Promise<Tree> {
    let route = context.gate.route(addressOf(request.url));
    const login = suppliedLogin(route, request.credentials);
    const home = route.address;
    for (let redirects = 0; ; redirects++) {
      const isHome = route.address.scheme === home.scheme && route.address.host === home.host;
      try {
        return await this.treeAt(
          context,
          route,
          isHome ? login : undefined,
          commit ? { url: request.url, ref: commit } : request,
        );
      } catch (error) {
        if (!(error instanceof TrueupError && error.code === 'git-redirect') || redirects === MAX_REDIRECTS)
          throw error;
        route = context.gate.onward(await movedTo(context, route, error), route);
      }
    }
  }

  private treeAt(context: FetchContext, route: Route, login: Login | undefined, request: GitRequest): Promise<Tree> {
    const { gate, signal, stored } = context;
    const { ref, range, orRange, tagPrefix } = request;
    const remote = this.remoteFor(gate, route, request.url, login, !stored);
    // Mirrors are kept apart by login, since a mirror answers for a commit without asking the server.
    const scope = keyOf(!stored, login?.id).slice(0, 12);
    const key = JSON.stringify([remote.address.url, scope, route.publicOnly]);
    const root = join(this.options.cacheDir, 'remotes');
    const cacheDir = join(root, scope);
    const repository = remember(this.opened, key, () =>
      openRepository(
        { name: '', url: remote.address.url, ref: range ? 'refs/tags/' : ref },
        { ...this.options, cacheDir, remote },
      ),
    );
    return context.once(['git', key, ref, range, orRange, tagPrefix], async () => {
      const detail = `fetching ${addressName(route.asked)}`;
      const slow = setTimeout(() => context.onProgress(detail), 1000);
      try {
        if (range || !FULL_ID.test(ref ?? '')) await context.once(['refs', key], () => repository.fetch(signal));
        const tree = await repository.tree((await refFor(repository, request, signal)) ?? 'HEAD', signal);
        await markUsed(mirrorDir(cacheDir, remote.address.url));
        await context.once(['evict'], () => evictMirrors(root, this.options.cacheLimitBytes));
        return tree;
      } finally {
        clearTimeout(slow);
      }
    });
  }

  private remoteFor(gate: Gate, route: Route, written: string, login: Login | undefined, isTenant: boolean): Remote {
    const address = parseAddress(gitUrlOf(route, written));
    const withAccess: NonNullable<Remote['gated']>['withAccess'] = async (run) => {
      const secrets = await (login ?? entryLogin(route) ?? ANONYMOUS).read();
      const files = await filesFor(route, secrets);
      const runIn = async (dir: string): ReturnType<typeof run> => {
        const file = (name: string): string | undefined => (files.has(name) ? join(dir, name) : undefined);
        const sshKeyFile = file('sshKey') ?? route.remote.sshKeyFile;
        const knownHostsFile = route.remote.knownHostsFile ?? file('knownHosts');
        const { username, password, bearerToken } = secrets;
        const own = await credentialsFor({ ...address, username, password }, { sshKeyFile, knownHostsFile });
        const ssh = own.env.GIT_SSH_COMMAND ?? 'ssh -o BatchMode=yes';
        const tls = Object.entries({
          GIT_SSL_CAINFO: file('ca'),
          GIT_SSL_CERT: file('cert'),
          GIT_SSL_KEY: file('key'),
        });
        const config: GitConfig = [
          ...(isTenant
            ? ([
                ['credential.helper', ''],
                ['http.extraHeader', ''],
              ] satisfies GitConfig)
            : []),
          ...own.config,
          ...(bearerToken
            ? ([['http.extraHeader', `Authorization: Bearer ${bearerToken.trim()}`]] satisfies GitConfig)
            : []),
          ...(await pinnedAddresses(route)),
          ['http.followRedirects', 'false'],
        ];
        const env = {
          ...own.env,
          ...Object.fromEntries(tls.filter(([, path]) => path)),
          ...(isTenant && { ...NO_STORED_LOGINS, GIT_SSH_COMMAND: `${ssh} ${NO_STORED_KEYS}` }),
        };
        return run({ env, config });
      };
      return files.size > 0 ? this.options.scratch.use(files, true, runIn) : runIn('');
    };
    const submodule = (url: string): Remote => {
      const isRelative = /^\.\.?\//.test(url);
      const { asked } = route;
      const to = addressOf(isRelative ? new URL(url, `${addressName(asked)}/`).href : url);
      const isHome = to.scheme === asked.scheme && to.host === asked.host;
      const next = gate.route(isRelative ? { ...to, username: asked.username } : to);
      return this.remoteFor(gate, next, isRelative ? written : url, isHome ? login : undefined, isTenant);
    };
    return { address, timeoutMs: TIMEOUT_MS, gated: { withAccess, submodule } };
  }
}

/** Git is told to follow no redirect, and does not say where one leads. */
async function movedTo({ http, signal, once }: FetchContext, route: Route, cause: Error): Promise<RemoteAddress> {
  const address = {
    ...route.address,
    path: `${route.address.path.replace(/\/$/, '')}/info/refs`,
    query: '?service=git-upload-pack',
  };
  const url = urlOf({ address });
  const reply = await once(['moved', url], () =>
    http.send({ route: { ...route, address } }, { maxBytes: 2 ** 20, signal }),
  );
  const location = reply.header('location');
  const [, base] = (location && /^(.*)\/info\/refs(\?.*)?$/.exec(new URL(location, url).href)) || [];
  if (!base) throw cause;
  return addressOf(base);
}
