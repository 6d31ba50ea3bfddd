import type { AppInterfaceSettings } from '../../config/app-interface.js';
import { once, onceUnlessFailed } from '../../model/memo.js';
import { type CrdDependencies, findCrdDependencies } from './crd-order.js';
import type { Data } from './data/load.js';
import { collectGrants, type Grants } from './grants.js';
import type { Inputs } from './integration.js';
import { Channels } from './saas/channels.js';
import { readSaas, type Saas } from './saas/deployments.js';
import { findLentAccounts } from './token-copies.js';

/** The data of one commit, and what is computed from it once for all apps. */
export class Snapshot implements Inputs {
  readonly lentAccounts: Inputs['lentAccounts'] = once(() => findLentAccounts(this.data));
  readonly crdDependencies = onceUnlessFailed((): Promise<CrdDependencies> => findCrdDependencies(this.data));
  readonly saas = once((): Saas => readSaas(this.data));
  readonly channels = once((): Channels => new Channels(this.saas(), this.data));
  private collected?: { day: string; grants: Grants };

  constructor(
    readonly data: Data,
    readonly settings: AppInterfaceSettings,
  ) {}

  /** Computed again each UTC day, since roles expire. */
  readonly grants = (): Grants => {
    const day = new Date().toISOString().slice(0, 10);
    if (this.collected?.day !== day) this.collected = { day, grants: collectGrants(this.data, day) };
    return this.collected.grants;
  };
}
