import type { Capabilities } from '../../../model/app.js';
import { capabilitiesWithoutCluster } from '../../../render/helm/capabilities.js';
import type { RenderRequest } from '../../../render/types.js';

/** A source's `kubeVersion` and `apiVersions` take the place of the destination's. */
export function capabilitiesFor(
  base: RenderRequest,
  { kubeVersion, apiVersions = [] }: Partial<Capabilities> = {},
): RenderRequest['capabilities'] {
  if (!kubeVersion && apiVersions.length === 0) return base.capabilities;
  return async () => {
    const builtIn = await capabilitiesWithoutCluster(base);
    const known = (await base.capabilities?.()) ?? builtIn;
    return {
      kubeVersion: kubeVersion?.replace(/^v?(\d+\.\d+)$/, 'v$1.0') || known.kubeVersion,
      // `helm template` adds them to its own list.
      apiVersions: apiVersions.length > 0 ? [...new Set([...builtIn.apiVersions, ...apiVersions])] : known.apiVersions,
    };
  };
}
