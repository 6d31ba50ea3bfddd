import { isIP } from 'node:net';
import type { Desired } from '../../model/app.js';
import { type Json, listAt, stringAt } from '../../model/json.js';
import { OPTION } from '../../model/marks.js';
import { remember } from '../../model/memo.js';
import { withValue } from '../../model/paths.js';
import { groupKind, identityOf, type Resource } from '../../model/resource.js';
import { CRD, convertsByWebhook } from '../../reconcile/index.js';
import { exemptingOurs, POLICY } from './policies.js';

/** Both families, so that a dual-stack Service can be judged. */
export const SERVICE_RANGES = '10.96.0.0/16,fd00:10:96::/112';

/** The server takes the first few addresses for itself. */
const FIRST_ADDRESS = 16;

/** Alters objects so that the sandbox judges them as the cluster would. One serves both commits. */
export class Fitter {
  private readonly addresses = new Map<string, string>();

  fit(desired: Desired): Desired {
    return { ...desired, resource: this.fitted(desired.resource) };
  }

  private fitted(resource: Resource): Resource {
    const kind = groupKind(identityOf(resource));
    if (kind === POLICY) return exemptingOurs(resource);
    if (kind === CRD && convertsByWebhook(resource)) return withValue(resource, ['spec', 'conversion'], undefined);
    if (kind !== 'Service') return resource;
    const [one, many] = [stringAt(resource, 'spec', 'clusterIP'), listAt(resource, 'spec', 'clusterIPs')];
    const moved = one ? withValue(resource, ['spec', 'clusterIP'], this.inRange(one)) : resource;
    const all = many.map((address) => this.inRange(address));
    return many.length > 0 ? withValue(moved, ['spec', 'clusterIPs'], all) : moved;
  }

  /** Equal addresses stay equal and others apart, so a change or a clash still shows. */
  private inRange(address: Json): Json {
    if (typeof address !== 'string' || !isIP(address)) return address;
    return remember(this.addresses, address, () => {
      const n = FIRST_ADDRESS + this.addresses.size;
      return isIP(address) === 4 ? `10.96.${n >> 8}.${n & 255}` : `fd00:10:96::${n.toString(16)}`;
    });
  }
}

/** The planner then neither writes nor prunes it. */
export function handsOff(desired: Desired): Desired {
  return { ...desired, resource: withValue(desired.resource, ['metadata', 'annotations', OPTION.ignore], 'true') };
}

/** For an object that the step deletes: no controller is there to let it go. */
export function withoutFinalizers(desired: Desired): Desired {
  return { ...desired, resource: withValue(desired.resource, ['metadata', 'finalizers'], undefined) };
}
