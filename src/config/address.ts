// Addresses as [[remotes]] compares them.

export interface RemoteAddress {
  scheme: 'https' | 'http' | 'oci' | 'ssh';
  /** In lower case, with the port unless it is the scheme's own. Empty in a prefix that stands for any public host. */
  host: string;
  /** The steps of the path, with `.` and `..` resolved. */
  steps: string[];
  /** The path and query as they are sent. */
  path: string;
  query: string;
  username?: string;
  password?: string;
}

const SCP = /^([\w.-]+@)?([\w.-]+|\[[\da-f:]+\]):(?!\/\/)\/?(.*)$/i;

function parsed(scheme: RemoteAddress['scheme'], rest: string): RemoteAddress | undefined {
  // Only for a web scheme does URL fold the host's case and the spellings of an IP address.
  const url = new URL(`${scheme === 'http' ? 'http' : 'https'}://${rest}`);
  const sshPort = /^[^/]*:443(\/|$)/.test(rest) ? '443' : url.port.replace(/^22$/, '');
  const port = scheme === 'ssh' ? sshPort : url.port;
  // A server that decodes "%2F", or drops what follows ";", would find a ".." that we did not resolve.
  if (/(^|[/\\])\.\.([/\\;]|$)/.test(decodeURIComponent(url.pathname))) return undefined;
  return {
    scheme,
    host: url.hostname.replace(/\.$/, '') + (port && `:${port}`),
    steps: url.pathname.split('/').filter(Boolean),
    path: url.pathname,
    query: url.search,
    username: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password) || undefined,
  };
}

/** Undefined for anything else than an https, http, oci or ssh address. `user@host:path` is an ssh address. */
export function parseRemoteAddress(text: string): RemoteAddress | undefined {
  if (/[\p{Cc}\\]/u.test(text)) return undefined;
  const [, user = '', host, path] = SCP.exec(text) ?? [];
  const [, scheme, rest = ''] =
    /^(https?|oci|ssh):\/\/([^/].*)$/i.exec(host ? `ssh://${user}${host}/${path}` : text) ?? [];
  try {
    return scheme ? parsed(scheme.toLowerCase() as RemoteAddress['scheme'], rest) : undefined;
  } catch {
    return undefined;
  }
}

/** The same, and also a scheme alone. */
export function parsePrefix(text: string): RemoteAddress | undefined {
  const scheme = /^(https?|oci|ssh):\/\/$/.exec(text)?.[1] as RemoteAddress['scheme'] | undefined;
  return scheme ? { scheme, host: '', steps: [], path: '', query: '' } : parseRemoteAddress(text);
}

/** Without a login, a query or a trailing slash: safe to print and to store. */
export function addressName({ scheme, host, steps }: RemoteAddress): string {
  return `${scheme}://${[host, ...steps].join('/')}`;
}

/** Whether the address lies at or under the prefix, by whole steps. A repository is the same with `.git` and without. */
export function covers(prefix: RemoteAddress, address: RemoteAddress): boolean {
  if (prefix.scheme !== address.scheme || (prefix.host && prefix.host !== address.host)) return false;
  const bare = (step = ''): string => step.replace(/\.git$/, '');
  const last = prefix.steps.length - 1;
  return prefix.steps.every((step, i) =>
    i === last ? bare(step) === bare(address.steps[i]) : step === address.steps[i],
  );
}
