const FIELDS = [
  'view',
  'app',
  'cluster',
  'tab',
  'by',
  'group',
  'show',
  'q',
  'page',
  'object',
  'container',
  'previous',
  'from',
  'to',
] as const;

/** All that decides what the page shows. It lives in the query, so any view can be sent as a link. */
export type Address = Partial<Record<(typeof FIELDS)[number], string>>;

export function currentAddress(): Address {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(FIELDS.map((field) => [field, query.get(field) || undefined]));
}

function queryOf(address: Address): string {
  const query = new URLSearchParams(FIELDS.flatMap((field) => (address[field] ? [[field, address[field]]] : [])));
  return query.size ? `?${query}` : '';
}

export function hrefOf(address: Address): string {
  return queryOf(address) || './';
}

export function appHref({ name, cluster }: { name: string; cluster: string }, rest: Address = {}): string {
  return hrefOf({ ...rest, app: name, cluster });
}

/** Built without the page's user name and password, which `fetch` refuses to see in an address. */
export function urlOf(path: string): URL {
  return new URL(path, location.origin + location.pathname);
}

export function endpoint(name: string, address: Address = {}): string {
  return urlOf(`dashboard/${name}${queryOf(address)}`).href;
}

/** The page hears of it as it does of the Back button. */
export function go(href: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  if (new URL(href, location.href).search !== location.search) history[how](null, '', href);
  dispatchEvent(new PopStateEvent('popstate'));
}
