// How the tree sets Flux itself up. Some flags and versions change what a unit means.
import { type Json, listAt, objectAt, stringAt } from '../../model/json.js';
import type { Definition, UnitScope } from '../units/types.js';
import { controllerIn, FLUX_NAMESPACE } from './kinds.js';

export interface Installation {
  namespace: string;
  /** The GitRepository that the Flux Operator makes for the repository itself. */
  syncName?: string;
  defaultServiceAccount?: string;
  /** The Secret with the age keys of a Kustomization that names none. */
  sopsAgeSecret?: string;
  noCrossNamespaceRefs: boolean;
  noRemoteBases: boolean;
  strictSubstitution: boolean;
  /** An entry of `images` takes the place of the file's, where a newer Flux merges the two. */
  replacesImages: boolean;
  /** A chart from an OCIRepository gets the digest after its version. */
  tracksChartDigest: boolean;
  retriesOnFailure: boolean;
  /** Hooks go round the post-renderers. */
  actsAsHelm3: boolean;
}

type Controller = 'kustomize-controller' | 'helm-controller';
/** `release` is the minor version of Flux 2, and `patch` the controller's last number. */
type Setup = { namespace: string; args: string[]; release?: number; patch?: number; syncName?: string };

/** The minor version of Flux 2, less that of each controller's version 1. */
const AHEAD: Record<Controller, number> = { 'kustomize-controller': 0, 'helm-controller': 3 };

function fromDeployment({ resource, namespace }: Definition, wanted: Controller): Setup | [] {
  const { name, version, args = [] } = controllerIn(resource) ?? {};
  if (name !== wanted) return [];
  return {
    namespace,
    args,
    release: version && (version[0] > 1 ? undefined : version[0] * (version[1] + AHEAD[wanted])),
    patch: version?.[2],
  };
}

/** The Flux Operator takes flags as patches of the controllers' Deployments. */
function fromInstance(spec: Json | undefined, namespace: string, wanted: Controller): Setup | [] {
  if (!objectAt(spec, 'sync') && !objectAt(spec, 'distribution')) return [];
  const patched = listAt(spec, 'kustomize', 'patches')
    .filter((patch) => (stringAt(patch, 'target', 'name') ?? wanted).includes(wanted.replace('-controller', '')))
    .flatMap((patch) => stringAt(patch, 'patch')?.match(/--[\w-]+(=[^\s"']*)?/g) ?? []);
  const account = stringAt(spec, 'cluster', 'tenantDefaultServiceAccount') || 'default';
  const lockdown = objectAt(spec, 'cluster')?.multitenant
    ? ['--no-cross-namespace-refs', '--no-remote-bases', `--default-service-account=${account}`]
    : [];
  const [, minor] = /^[v~]?2\.(\d+)/.exec(stringAt(spec, 'distribution', 'version') ?? '') ?? [];
  return {
    namespace,
    args: [...lockdown, ...patched],
    release: minor ? Number(minor) : undefined,
    syncName: objectAt(spec, 'sync') && (stringAt(spec, 'sync', 'name') || namespace),
  };
}

/** Where the tree does not tell, it is the newest Flux with its defaults. */
export function installationIn(scope: Pick<UnitScope, 'all' | 'find'>, controller: Controller): Installation {
  const chart = scope.find({ kind: 'HelmRelease', namespace: FLUX_NAMESPACE, name: 'flux-instance' });
  const setups = [
    ...scope.all('Deployment').flatMap((each) => fromDeployment(each, controller)),
    ...scope.all('FluxInstance').flatMap((each) => fromInstance(each.resource.spec, each.namespace, controller)),
    // Known without fetching the chart that renders the FluxInstance.
    ...[fromInstance(objectAt(chart?.resource, 'spec', 'values', 'instance'), FLUX_NAMESPACE, controller)].flat(),
  ];
  const setup = setups.find(({ namespace }) => namespace === FLUX_NAMESPACE) ?? setups[0];
  const { namespace = FLUX_NAMESPACE, args = [], release = Number.POSITIVE_INFINITY, syncName } = setup ?? {};
  const valuesOf = (flag: string): string[] =>
    args.flatMap((arg) => (arg === flag ? 'true' : arg.startsWith(`${flag}=`) ? arg.slice(flag.length + 1) : []));
  const gates = valuesOf('--feature-gates').flatMap((list) => list.split(','));
  const gate = (name: string, otherwise = false): boolean =>
    gates.findLast((each) => each.startsWith(`${name}=`))?.endsWith('=true') ?? otherwise;
  return {
    namespace,
    syncName,
    defaultServiceAccount: valuesOf('--default-service-account').at(-1) || undefined,
    sopsAgeSecret: valuesOf('--sops-age-secret').at(-1) || undefined,
    noCrossNamespaceRefs: valuesOf('--no-cross-namespace-refs').at(-1) === 'true',
    noRemoteBases: valuesOf('--no-remote-bases').at(-1) === 'true',
    strictSubstitution: gate('StrictPostBuildSubstitutions', release >= 9),
    replacesImages: release < 9 || (release === 9 && (setup?.patch ?? 4) < 4),
    tracksChartDigest: !gate('DisableChartDigestTracking'),
    retriesOnFailure: gate('DefaultToRetryOnFailure'),
    actsAsHelm3: release < 8 || gate('UseHelm3Defaults'),
  };
}
