import type { Credential, CredentialSource } from '../access/types.js';

/** After a failed login or a renewal, wait this long before another, or each queued request would start its own. */
const COOLDOWN_MS = 2000;

/** Remembers a credential. However many requests want a new one, it is fetched once. */
export class CredentialCache {
  private latest?: Promise<Credential>;
  private value?: Credential;
  private staleAt = 0;
  private renewedAt = 0;

  constructor(private readonly source: CredentialSource) {}

  current(): Promise<Credential> {
    if (this.latest && Date.now() < this.staleAt) return this.latest;
    this.staleAt = Number.POSITIVE_INFINITY;
    this.value = undefined;
    this.latest = this.source().then(
      (credential) => {
        this.staleAt = credential.staleAt || Number.POSITIVE_INFINITY;
        this.value = credential;
        return credential;
      },
      (error: unknown) => {
        this.staleAt = Date.now() + COOLDOWN_MS;
        throw error;
      },
    );
    return this.latest;
  }

  /** After a 401: whether there is now another credential to try. */
  async renew(refused: Credential): Promise<boolean> {
    if (refused === this.value && Date.now() > this.renewedAt + COOLDOWN_MS)
      [this.staleAt, this.renewedAt] = [0, Date.now()];
    const next = await this.current();
    return next.authorization !== refused.authorization || next.certificate?.cert !== refused.certificate?.cert;
  }
}
