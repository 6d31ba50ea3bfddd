// The pull side of the OCI distribution spec, with Docker's token login.
import { addressName, covers, type RemoteAddress } from '../../config/address.js';
import { registerSecret } from '../../log/secrets.js';
import { type Json, listAt, stringAt } from '../../model/json.js';
import { type Credentials, FetchError } from '../fetcher.js';
import { byDigest, checkDigest, digestOf, type FetchContext, isDigest, keyOf, loginFor } from '../remotes/context.js';
import { addressOf, type Route } from '../remotes/gate.js';
import { type Hop, type HttpRequest, type Reply, statusError, urlOf } from '../remotes/http.js';
import { authorizationOf, entryLogin, type Login } from '../remotes/logins.js';

const NAME_STEP = /^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const MAX_JSON_BYTES = 4 * 2 ** 20;
const MAX_TAG_PAGES = 1000;
const TOKEN_LIFETIME_MS = 3_600_000;
const MANIFEST_TYPES = {
  accept: [
    'application/vnd.oci.image.manifest.v1+json',
    'application/vnd.oci.image.index.v1+json',
    'application/vnd.docker.distribution.manifest.v2+json',
    'application/vnd.docker.distribution.manifest.list.v2+json',
  ].join(', '),
};
const DOCKER_HUB = { names: ['docker.io', 'index.docker.io'], api: 'registry-1.docker.io', realm: 'auth.docker.io' };

export function jsonIn(bytes: Buffer): Json | undefined {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

function failure(reply: Reply, what: string): FetchError {
  return statusError(reply, what, stringAt(jsonIn(reply.body), 'errors', 0, 'message')?.slice(0, 200));
}

function parameterOf(challenge: string, name: string): string | undefined {
  const [, quoted, bare] = new RegExp(`[\\s,]${name}=(?:"([^"]*)"|([^\\s,]*))`, 'i').exec(challenge) ?? [];
  return quoted ?? bare;
}

/** One repository of a registry, with one login. */
export class Registry {
  /** As the file names it. */
  readonly name: string;
  /** What keeps its cache entries apart from all others. */
  readonly place: string[];
  /** `/v2/NAME`. */
  private readonly api: RemoteAddress;

  static async open(context: FetchContext, url: string, credentials: Credentials | undefined): Promise<Registry> {
    const asked = addressOf(url);
    if (asked.scheme !== 'oci' || asked.steps.length === 0 || !asked.steps.every((step) => NAME_STEP.test(step))) {
      const form = 'write oci://HOST/NAME in lower case, with no tag or digest';
      throw new FetchError('bad-address', `${addressName(asked)} is not a repository in a registry: ${form}`);
    }
    const route = context.gate.route(asked);
    return new Registry(
      context,
      route,
      await loginFor(route, credentials, () => context.stored?.forRegistry(route.address)),
    );
  }

  private constructor(
    private readonly context: FetchContext,
    private readonly route: Route,
    private readonly login: Login,
  ) {
    const { address, remote, asked } = route;
    const isHub = DOCKER_HUB.names.includes(address.host);
    const steps = ['v2', ...(isHub && address.steps.length === 1 ? ['library'] : []), ...address.steps];
    const host = isHub ? DOCKER_HUB.api : address.host;
    this.api = { scheme: remote.plainHttp ? 'http' : 'https', host, steps, path: `/${steps.join('/')}`, query: '' };
    this.name = addressName(asked);
    this.place = [addressName(this.api), login.id];
  }

  /** Every page of them. */
  tags(): Promise<string[]> {
    return this.context.once(['tags', this.place], async () => {
      const tags: string[] = [];
      let next = `${this.api.path}/tags/list?n=1000`;
      for (let page = 0; page < MAX_TAG_PAGES; page++) {
        const reply = await this.request(next, { maxBytes: MAX_JSON_BYTES });
        if (reply.status !== 200) throw failure(reply, `the tags of ${this.name}`);
        const list = jsonIn(reply.body);
        if (!list) throw new FetchError('remote-unavailable', `the list of the tags of ${this.name} is not JSON`);
        const listed = listAt(list, 'tags').filter((tag) => typeof tag === 'string');
        for (const tag of listed) tags.push(tag);
        const link = /<([^>]*)>[^,]*\brel="?next\b/.exec(reply.header('link') ?? '')?.[1];
        // Before the spec had the Link header, a full page was the only sign of another.
        if (!link && listed.length !== 1000) return tags;
        next = link
          ? new URL(link, urlOf(reply.route)).href
          : `${this.api.path}/tags/list?n=1000&last=${listed.at(-1)}`;
      }
      throw new FetchError('limit-exceeded', `${this.name} has over ${MAX_TAG_PAGES} pages of tags`);
    });
  }

  /** The digest of a tag's manifest; undefined if there is no such tag. Docker Hub's rate limit does not count a HEAD. */
  async resolve(tag: string): Promise<string | undefined> {
    if (!TAG.test(tag))
      throw new FetchError('bad-version', `${JSON.stringify(tag)} is not a valid tag of ${this.name}`);
    return this.context.once(['tag', this.place, tag], async () => {
      const path = `${this.api.path}/manifests/${tag}`;
      const request = { headers: MANIFEST_TYPES, maxBytes: MAX_JSON_BYTES };
      const head = await this.request(path, { ...request, method: 'HEAD' });
      const told = head.header('docker-content-digest') ?? '';
      if (head.status === 200 && isDigest(told)) return told;
      if (head.status === 404) return undefined;
      if (![200, 405].includes(head.status)) throw failure(head, `${this.name}:${tag}`);
      const reply = await this.request(path, request);
      if (reply.status !== 200) throw failure(reply, `${this.name}:${tag}`);
      const digest = digestOf(reply.body);
      await byDigest(this.context, this.place, digest, this.name, async () => reply.body);
      return digest;
    });
  }

  manifest(digest: string): Promise<Json | undefined> {
    const read = (): Promise<Buffer> => this.content('manifests', digest, MAX_JSON_BYTES, MANIFEST_TYPES);
    return this.context.once(['manifest', this.place, digest], async () => jsonIn(await read()));
  }

  /** The bytes that a descriptor in a manifest names. Its `urls` are never followed. */
  blob(descriptor: Json | undefined, maxBytes = MAX_JSON_BYTES): Promise<Buffer> {
    return this.content('blobs', stringAt(descriptor, 'digest') ?? '', maxBytes);
  }

  /** Descriptors of the manifests that refer to this one. A registry without that API keeps them under a tag. */
  async referrers(digest: string): Promise<Json[]> {
    const reply = await this.request(`${this.api.path}/referrers/${digest}`, { maxBytes: MAX_JSON_BYTES });
    if (reply.status === 200) return listAt(jsonIn(reply.body), 'manifests');
    if (reply.status === 429 || reply.status >= 500) throw failure(reply, `the signatures of ${this.name}`);
    const index = await this.resolve(digest.replace(':', '-'));
    return index ? listAt(await this.manifest(index), 'manifests') : [];
  }

  private async content(kind: string, digest: string, maxBytes: number, headers = {}): Promise<Buffer> {
    if (!isDigest(digest))
      throw new FetchError(
        'bad-version',
        `${JSON.stringify(digest.slice(0, 80))} of ${this.name} is not a sha256 digest`,
      );
    const what = `${this.name}@${digest}`;
    return byDigest(this.context, this.place, digest, this.name, async () => {
      const reply = await this.request(`${this.api.path}/${kind}/${digest}`, { headers, maxBytes });
      if (reply.status !== 200) throw failure(reply, what);
      return checkDigest(reply.body, digest, this.name);
    });
  }

  private isOwnHost({ scheme, host }: RemoteAddress): boolean {
    return scheme === this.api.scheme && host === this.api.host;
  }

  /** Where the registry sends us. Its own host is allowed outside /v2/. An oci entry covers its host over https too. */
  private onward(to: RemoteAddress, from: Route): Route {
    const { gate } = this.context;
    const isApi = to.steps[0] === 'v2';
    const isHubRealm = this.api.host === DOCKER_HUB.api && to.scheme === 'https' && to.host === DOCKER_HUB.realm;
    if (covers(this.api, to) || isHubRealm) return { ...this.route, address: to };
    const isRepository = isApi && to.steps.some((step) => ['manifests', 'blobs', 'tags', 'referrers'].includes(step));
    if (this.isOwnHost(to) && !isRepository) return { ...this.route, address: to };
    const asOci = gate.find({ ...to, scheme: 'oci', steps: to.steps.slice(isApi ? 1 : 0) });
    const fits = asOci && !asOci.remote.mirror && (to.scheme === 'https' || asOci.remote.plainHttp);
    return gate.findOnward(to, from) ?? (fits ? { ...asOci, address: to } : gate.onward(to, from));
  }

  private async hopTo(to: RemoteAddress, from: Route, authorization: string | undefined): Promise<Hop> {
    const route = this.onward(to, from);
    const { ca, cert, key } = await this.login.read();
    if (covers(this.api, to)) return { route, authorization, tls: { ca, cert, key } };
    const own = route.remote.prefix.scheme === 'oci' ? undefined : await entryLogin(route)?.read();
    return { route, authorization: own && authorizationOf(own), tls: { ca } };
  }

  private async request(url: string, request: Pick<HttpRequest, 'method' | 'headers' | 'maxBytes'>): Promise<Reply> {
    const { http, tokens, signal, onProgress } = this.context;
    const to = addressOf(new URL(url, urlOf({ address: this.api })).href);
    const send = async (authorization: string | undefined): Promise<Reply> => {
      const redirect = (next: RemoteAddress, from: Route): Promise<Hop> => this.hopTo(next, from, authorization);
      return http.send(await redirect(to, this.route), { ...request, redirect, signal, onProgress });
    };
    const key = keyOf(this.place);
    const known = tokens.get(key);
    const reply = await send(known);
    const challenge = reply.status === 401 && this.isOwnHost(reply.route.address) && reply.header('www-authenticate');
    if (!challenge) return reply;
    const authorization = await this.context.once(['login', this.place, known], () => this.answer(challenge));
    if (!authorization) return reply;
    tokens.set(key, authorization);
    return send(authorization);
  }

  /** A token service on another host gets the login only if config.toml vouches for it, not as just any public host. */
  private mayGetLogin({ address, remote }: Route): boolean {
    if (address.scheme === 'http' && this.api.scheme === 'https') return false;
    const isOwn = this.isOwnHost(address) || (this.api.host === DOCKER_HUB.api && address.host === DOCKER_HUB.realm);
    return isOwn || !!this.route.trusted || (remote.prefix.host !== '' && !remote.mirror);
  }

  /** The Authorization header that meets a challenge. */
  private async answer(challenge: string): Promise<string | undefined> {
    const secrets = await this.login.read();
    const realm = parameterOf(challenge, 'realm');
    if (secrets.bearerToken || !/^bearer\b/i.test(challenge) || !realm) return authorizationOf(secrets);
    const service = parameterOf(challenge, 'service');
    const query = { ...(service && { service }), scope: `repository:${this.api.steps.slice(1).join('/')}:pull` };
    const at = addressOf(realm);
    const route = this.onward(at, this.route);
    const isNamed = this.mayGetLogin(route);
    const own = route.remote === this.route.remote ? undefined : await entryLogin(route)?.read();
    const used = own ?? (isNamed ? secrets : { ca: secrets.ca });
    const form = used.refreshToken
      ? new URLSearchParams({
          ...query,
          grant_type: 'refresh_token',
          refresh_token: used.refreshToken,
          client_id: 'trueup',
        })
      : undefined;
    const address = form
      ? route.address
      : { ...route.address, query: `${at.query ? `${at.query}&` : '?'}${new URLSearchParams(query)}` };
    const reply = await this.context.http.send(
      { route: { ...route, address }, authorization: form ? undefined : authorizationOf(used), tls: used },
      {
        form,
        maxBytes: MAX_JSON_BYTES,
        redirect: (to, from) => this.hopTo(to, from, undefined),
        signal: this.context.signal,
      },
    );
    const body = jsonIn(reply.body);
    const token = reply.status === 200 && (stringAt(body, 'token') || stringAt(body, 'access_token'));
    if (!token) {
      const withheld =
        !isNamed && !own && this.login.id ? `, which gets the login only if a [[remotes]] entry names it` : '';
      throw failure(reply, `a token for ${this.name} from ${addressName(at)}${withheld}`);
    }
    registerSecret(token, Date.now() + TOKEN_LIFETIME_MS);
    return `Bearer ${token}`;
  }
}
