import type { Definition, Unit, UnitScope } from '../units/types.js';
import type { Rollout } from './set/rollout.js';
import type { SettingsReader } from './settings-reader.js';

export const DEFAULT_NAMESPACE = 'argocd';

/** What an Application's or a set's children need to know of it. */
export interface ArgoUnit extends Unit {
  /** Where Argo CD itself may be, and so where projects and its Secrets count. */
  argoNamespaces: string[];
  /** It could write to any namespace, so Argo CD's is wherever it puts a definition. */
  isUnlimited: boolean;
  settingsReader: SettingsReader;
  rollout?: Rollout;
}

/** Every definition has one, since the root has no definition. */
export function parentOf(scope: UnitScope): ArgoUnit {
  return scope.parent as ArgoUnit;
}

/** Without `namespace` in config.toml they are learnt from the top down, so that no tenant can add its own. */
export function argoNamespacesFor({ namespace }: Definition, scope: UnitScope): string[] {
  if (scope.settings.namespace) return [scope.settings.namespace];
  const { argoNamespaces, isUnlimited } = parentOf(scope);
  return isUnlimited ? [...argoNamespaces.filter((known) => known !== namespace), namespace] : argoNamespaces;
}

/** As Argo CD names an Application outside its own namespace. */
export function qualifiedName({ name, namespace }: Definition, own: string | undefined): string {
  return own && namespace !== own ? `${namespace}_${name}` : name;
}
