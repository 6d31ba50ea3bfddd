import { type Catalog, openCatalog } from '../sync/catalog.js';
import type { Session } from '../sync/session.js';

/** The person who asks for an action. They become the author of its commit, or the owner of its hold. */
export interface Actor {
  name: string;
  email: string;
}

export function nameOf({ name, email }: Actor): string {
  return email ? `${name} <${email}>` : name;
}

/** A session, and the apps as git listed them at one moment. */
export interface ActionContext {
  session: Session;
  catalog: Catalog;
  signal?: AbortSignal;
}

export async function openContext(session: Session, signal?: AbortSignal): Promise<ActionContext> {
  return { session, signal, catalog: await openCatalog(session, { signal }) };
}
