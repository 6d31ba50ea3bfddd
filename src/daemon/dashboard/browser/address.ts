const FIELDS = ['app', 'cluster', 'tab', 'show', 'q'] as const;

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

/** Built without the page's user name and password, which `fetch` refuses to see in an address. */
export function endpoint(name: string, address: Address = {}): URL {
  return new URL(`dashboard/${name}${queryOf(address)}`, location.origin + location.pathname);
}
