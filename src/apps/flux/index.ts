import type { Tool } from '../units/types.js';
import { openHelmRelease } from './helm-release.js';
import { appNameOf, isController, isDefinition, KINDS } from './kinds.js';
import { openKustomization } from './kustomization.js';
import { rootUnit } from './root.js';
import type { FilteredTrees } from './sources/index.js';

/** A session has one. */
export function openFlux(): Tool {
  const filtered: FilteredTrees = new WeakMap();
  return {
    name: 'flux',
    title: 'Flux',
    kinds: KINDS,
    isDefinition,
    isController,
    nameOf: appNameOf,
    root: async (scope) => rootUnit(scope, filtered),
    open: (definition, scope) =>
      (definition.kind === 'HelmRelease' ? openHelmRelease : openKustomization)(definition, scope, filtered),
  };
}
