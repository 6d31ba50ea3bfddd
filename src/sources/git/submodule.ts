import { access, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, TrueupError } from '../../model/problem.js';
import { FetchError } from '../fetcher.js';
import { type Address, parseAddress } from './address.js';
import type { CommitRequest } from './download.js';
import type { Mirror } from './mirror.js';
import type { Remote } from './remote.js';

type Declaration = Partial<Record<string, string>>;

async function declarations(mirror: Mirror, request: CommitRequest, blob: string): Promise<Declaration[]> {
  await mirror.withCommit(request, () => mirror.fetchBlobs(request, [blob]));
  const text = await mirror.run(['config', '--no-includes', '--blob', blob, '--null', '--list']);
  const byName = new Map<string, Declaration>();
  for (const [, name = '', key = '', value] of text.matchAll(/submodule\.([^\n\0]+)\.(path|url|update)\n([^\0]*)\0/g)) {
    byName.set(name, { ...byName.get(name), [key]: value });
  }
  return [...byName.values()];
}

/** As git does it, except that `..` stops at the host. */
function resolveRelative(parent: Address, relative: string): string {
  if (parent.transport === 'file') return join(parent.url, relative);
  const [, root = '', path = ''] = /^([\w+]+:\/\/[^/]*\/?|(?:[^[:]|\[.*?\])*:\/?)(.*)$/.exec(parent.url) ?? [];
  const steps = path.split('/').filter(Boolean);
  for (const step of relative.split('/')) {
    if (step === '..' && steps.pop() === undefined) throw new Error(`${relative} climbs above the host`);
    if (!['..', '.', ''].includes(step)) steps.push(step);
  }
  return root + steps.join('/');
}

/** The user's own checkout of a local source's submodule. */
async function checkoutOf(parent: Address, path: string): Promise<string | undefined> {
  if (parent.transport !== 'file') return undefined;
  try {
    const dir = join(await realpath(parent.url), path);
    await access(join(dir, '.git'));
    return (await realpath(dir)) === dir ? dir : undefined;
  } catch {
    return undefined;
  }
}

function remoteAt(parent: Remote, url: string): Remote {
  const address = parseAddress(/^\.\.?\//.test(url) ? resolveRelative(parent.address, url) : url);
  const { host, transport, username, password } = parent.address;
  const shared = { timeoutMs: parent.timeoutMs, knownHostsFile: parent.knownHostsFile, untrusted: true };
  if (address.transport !== 'file' && address.host === host && address.transport === transport) {
    return { ...parent, ...shared, address: { ...address, ...((username || password) && { username, password }) } };
  }
  if (address.transport !== 'https' && address.transport !== 'ssh') {
    throw new Error(`its address must be https or ssh, and ${address.url} is not`);
  }
  const sameName = address.host.replace(/:\d+$/, '') === host.replace(/:\d+$/, '');
  // Another port may belong to someone else, so it never gets the token. An ssh key is safe: the server never sees it.
  return {
    ...shared,
    address,
    sshKeyFile: sameName ? parent.sshKeyFile : undefined,
    tokenFile: address.host === host ? parent.tokenFile : undefined,
  };
}

/** Where the submodule at `path` is fetched from; undefined for one that is marked `update = none`. */
export async function submoduleRemote(
  mirror: Mirror,
  request: CommitRequest,
  path: string,
  gitmodules?: string,
): Promise<Remote | undefined> {
  const parent = mirror.remote;
  try {
    const declared = gitmodules
      ? (await declarations(mirror, request, gitmodules)).find((entry) => entry.path === path)
      : undefined;
    if (!declared?.url) throw new Error('.gitmodules gives no url for it');
    if (declared.update === 'none') return undefined;
    if (parent.gated) return parent.gated.submodule(declared.url);
    const checkout = await checkoutOf(parent.address, path);
    return checkout ? { ...parent, address: parseAddress(checkout) } : remoteAt(parent, declared.url);
  } catch (error) {
    if (error instanceof FetchError) throw error;
    throw new TrueupError('git-submodule', `submodule ${path}: ${messageOf(error)}`, '.gitmodules');
  }
}
