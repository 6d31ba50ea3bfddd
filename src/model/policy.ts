import type { Identity } from './resource.js';
import type { Selector } from './selector.js';

/** Fields that git does not decide once the object exists. With no pointers, managers or expressions: the whole object. */
export interface IgnoreRule {
  /** `Kind` or `Kind.group`. */
  kind?: string;
  /** `*` is a wildcard here and in `namespace`. */
  name?: string;
  namespace?: string;
  /** JSON pointers; a step of `*` matches every key or position. */
  pointers?: string[];
  managers?: string[];
  /** Expressions that `parseJqPath` takes. */
  jq?: string[];
  /** With this, `kind` is the kind alone. `*` is a wildcard in both. */
  group?: string;
  /** When git changes the object, it is applied whole. */
  untilChanged?: boolean;
  /** It must also select the object as git has it. */
  target?: Selector;
}

/** A kind's health as CEL expressions, with the meaning of an entry of Flux's `healthCheckExprs`. */
export interface HealthCheck {
  /** Only its group is compared. */
  apiVersion: string;
  /** Absent: every kind of the group that has no entry of its own. */
  kind?: string;
  current: string;
  inProgress?: string;
  failed?: string;
}

/** What is done with a chart's `crds/`: `create` leaves one that exists as it is. */
export type CrdPolicy = 'update' | 'create' | 'skip';

export type HelmAction = 'install' | 'upgrade' | 'uninstall';

export interface HelmPolicy {
  /** Both default to `update`. */
  crds?: { install: CrdPolicy; upgrade: CrdPolicy };
  /** The actions in which Helm's hooks do not run. */
  disableHooks?: HelmAction[];
  /**
   * By default each hook follows the rules of the tool whose annotation it has. `argocd`: Helm's annotations mean what
   * they mean to Argo CD, and its own delete hooks run. `helm`: Argo CD's hook annotations mean nothing.
   * `none`: only trueup's own make a hook or a wave.
   */
  hookRules?: 'helm' | 'argocd' | 'none';
}

/** An object whose health is waited for, whoever makes it. `namespace` is empty at cluster scope. */
export interface AwaitedObject {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
}

export interface Policy {
  prune: boolean;
  wait: boolean;
  /** Of the app's objects, only these count for its health. */
  waitFor?: AwaitedObject[];
  /** The definition in git that suspends the app. */
  suspendedBy?: string;
  timeoutMs: number;
  onError: 'stop' | 'continue';
  /** How often the daemon runs a failed hook again for the same inputs. Default: `DEFAULT_RETRIES`. */
  retries?: number;
  /** With `rollback`, the daemon pins the last healthy revision when a release fails. Default: `stop`. */
  onFailure?: 'stop' | 'rollback';
  /** The daemon delivers only a plan that someone has approved. */
  approval?: boolean;
  /** With false, the daemon reports drift and repairs none. A sync that someone runs still does. */
  selfHeal?: boolean;
  /** An object whose immutable field changes is deleted and made anew, as if it were marked for that. */
  recreate?: boolean;
  /** A kind that the server lacks may come with an object of the same wave, as if each object were marked so. */
  expectsKinds?: boolean;
  /** How long each earlier stage must have been healthy. */
  soakMs?: number;
  /** Set for one sync, as by `rollback --skip-hooks`. */
  skipHooks?: boolean;
  /** Whether Pods that the server would refuse fail the plan. Default: `warn`. */
  refusedPods?: 'warn' | 'error';
  maxDeletes?: number;
  allowEmpty?: boolean;
  allowMassDelete?: boolean;
  /** Its deletes revoke someone's access, so they do not wait for another app that fails to render. */
  revokes?: boolean;
  /** `flux`, `argocd`, `helm`, `kapp`, `qontract`, `qontract:INTEGRATION`, `app:NAME`, `instance:NAME`... */
  takeOver: string[];
  ignore: IgnoreRule[];
  previousNames: string[];
  healthChecks?: HealthCheck[];
  /** `namespace/name` to impersonate. */
  serviceAccount?: string;
  /** Use the cluster's admin token for the app's objects. */
  admin?: boolean;
  /** `*` is a wildcard. */
  allowNamespaces?: string[];
  helm?: HelmPolicy;
}

/** What `takeOver` may hold. */
export const OWNER = /^(flux|argocd|helm|kapp|kluctl|applyset|qontract|(qontract|app|instance):\S+|repository:.+)$/;
export const OWNER_HINT =
  'flux, argocd, helm, kapp, kluctl, applyset, qontract, qontract:INTEGRATION, app:NAME, instance:NAME or repository:URL';

export const DEFAULT_RETRIES = 2;

export const DEFAULT_POLICY: Policy = {
  prune: true,
  wait: false,
  timeoutMs: 300_000,
  onError: 'stop',
  refusedPods: 'warn',
  retries: DEFAULT_RETRIES,
  onFailure: 'stop',
  approval: false,
  takeOver: [],
  ignore: [],
  previousNames: [],
};

export function countsForHealth({ waitFor }: Policy, id: Omit<Identity, 'group'>): boolean {
  const isIt = ({ kind, name, namespace }: AwaitedObject): boolean =>
    kind === id.kind && name === id.name && (id.namespace === '' || namespace === id.namespace);
  return waitFor?.some(isIt) ?? true;
}
