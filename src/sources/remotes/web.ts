// Files over https and http.
import { addressName } from '../../config/address.js';
import type { Pin } from '../../model/pin.js';
import type { FileRequest, PinnedFile } from '../fetcher.js';
import { byDigest, digestOf, type FetchContext, keyOf, loginFor } from './context.js';
import { addressOf, type Route } from './gate.js';
import { type Hop, type Reply, statusError, urlOf } from './http.js';
import { authorizationOf, entryLogin, type Login } from './logins.js';

const MAX_FILE_BYTES = 64 * 2 ** 20;

/** A login, and the route that it is for. */
export interface Access {
  home: Route;
  login: Login;
}

/** A login goes only where it belongs. Any other address gets that of its own entry, or none. */
async function hopTo(route: Route, { home, login }: Access): Promise<Hop> {
  const { scheme, host } = route.address;
  const isHome = !login.fromEntry && scheme === home.address.scheme && host === home.address.host;
  const secrets = await (isHome && login.id ? login : entryLogin(route))?.read();
  return { route, authorization: secrets && authorizationOf(secrets), tls: secrets };
}

async function get(
  context: FetchContext,
  route: Route,
  access: Access,
  maxBytes: number,
  headers: Record<string, string> = {},
): Promise<Reply> {
  const { http, gate, signal, onProgress } = context;
  const redirect = (to: Route['address'], from: Route): Promise<Hop> => hopTo(gate.onward(to, from), access);
  const reply = await http.send(await hopTo(route, access), { headers, maxBytes, redirect, signal, onProgress });
  if (reply.status === 200 || (reply.status === 304 && Object.keys(headers).length > 0)) return reply;
  throw statusError(reply, addressName(route.asked));
}

/** The headers that ask whether a file has changed since this reply. */
function conditionsFor({ header }: Reply): Record<string, string> {
  const [etag, modified] = [header('etag'), header('last-modified')];
  if (etag) return { 'if-none-match': etag };
  // The date counts whole seconds, so it would miss a second change within the same one.
  const isSettled = modified && Date.parse(header('date') ?? '') > Date.parse(modified);
  return isSettled ? { 'if-modified-since': modified } : {};
}

/**
 * What an address holds now, for one request. `condense` makes what is cached and returned in place of the bytes,
 * and runs only when they have changed.
 */
export async function fetchCurrent(
  context: FetchContext,
  route: Route,
  access: Access,
  maxBytes: number,
  condense?: (bytes: Buffer) => Promise<Buffer>,
): Promise<Buffer> {
  const { store } = context;
  const place = [urlOf(route), access.login.id, ...(condense ? ['condensed'] : [])];
  const noted = (await store.get(keyOf(...place)))?.toString();
  const last: { digest: string; conditions: Record<string, string> } | undefined = noted && JSON.parse(noted);
  const cached = last && (await store.get(keyOf(...place, last.digest)));
  const reply = await get(context, route, access, maxBytes, cached && last.conditions);
  if (cached && reply.status === 304) return cached;
  const digest = digestOf(reply.body);
  const isSame = cached && digest === last.digest;
  const content = isSame ? cached : ((await condense?.(reply.body)) ?? reply.body);
  if (!isSame) await store.put(keyOf(...place, digest), content);
  const note = JSON.stringify({ digest, conditions: conditionsFor(reply) });
  if (note !== noted) await store.put(keyOf(...place), Buffer.from(note));
  return content;
}

export function fetchByDigest(
  context: FetchContext,
  route: Route,
  access: Access,
  maxBytes: number,
  digest: string,
): Promise<Buffer> {
  const download = async (): Promise<Buffer> => (await get(context, route, access, maxBytes)).body;
  return byDigest(context, [urlOf(route), access.login.id], digest, addressName(route.asked), download);
}

export async function fetchFile(context: FetchContext, request: FileRequest): Promise<PinnedFile> {
  const asked = addressOf(request.url);
  const home = context.gate.route(asked);
  const access = { home, login: await loginFor(home, request.credentials) };
  // A query may hold a token, so only its hash tells two files apart.
  const ref = asked.query ? keyOf(asked.query).slice(0, 12) : undefined;
  const named = { kind: 'file', name: addressName(asked), ...(ref && { ref }) } satisfies Partial<Pin>;
  const earlier = context.earlier(named)?.version;
  return context.once(['file', urlOf(home), named, access.login.id, earlier], async () => {
    const bytes = await (earlier
      ? fetchByDigest(context, home, access, MAX_FILE_BYTES, `sha256:${earlier}`)
      : fetchCurrent(context, home, access, MAX_FILE_BYTES));
    return { bytes, pin: { ...named, version: digestOf(bytes).slice('sha256:'.length) } };
  });
}
