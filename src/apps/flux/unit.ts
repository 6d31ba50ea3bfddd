// What Kustomizations and HelmReleases do alike.
import { durationOf } from '../../config/duration.js';
import { digest, serialize } from '../../manifest/json.js';
import type { Rendering, Resolved } from '../../model/app.js';
import { at, type Json, type JsonObject, type Path } from '../../model/json.js';
import type { KustomizeEdits } from '../../model/kustomize.js';
import { mergePins } from '../../model/pin.js';
import type { FieldUse, Place } from '../../model/places.js';
import type { IgnoreRule } from '../../model/policy.js';
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityOf } from '../../model/resource.js';
import type { Definition, ResolvedUnit, UnitScope } from '../units/types.js';
import { type Access, trespasses } from './access.js';
import { groupOf, isOperatorKind } from './kinds.js';
import { unreadSyncPatches } from './operator-sync.js';
import type { FluxUnit } from './readiness.js';
import type { KustomizationSpec } from './schemas.js';
import { type Artifact, type Reference, referenceAt } from './sources/artifact.js';

export function milliseconds(text: string | undefined): number | undefined {
  return text === undefined ? undefined : durationOf(text);
}

export function hasMark({ resource: { metadata } }: Definition, name: string, ...values: string[]): boolean {
  const key = `kustomize.toolkit.fluxcd.io/${name}`;
  return [metadata.labels?.[key], metadata.annotations?.[key]].some((value) =>
    values.includes(value?.toLowerCase() ?? ''),
  );
}

/**
 * Flux goes on with what it last stored or fetched, which git does not tell. So a unit also stops when its parent or
 * its source is suspended, and when its parent is told not to apply its definition.
 */
export function suspensionOf(definition: Definition, { to }: Reference, scope: UnitScope): string | undefined {
  const source = scope.find(to);
  const behind = source?.kind === 'HelmChart' ? scope.find(referenceAt(source, ['spec', 'sourceRef']).to) : undefined;
  const isLeftAlone = hasMark(definition, 'reconcile', 'disabled') || hasMark(definition, 'ssa', 'ignore');
  const cause = [definition, source, behind].find((each) => at(each?.resource, 'spec', 'suspend') === true);
  const by = cause ?? (isLeftAlone ? definition : undefined);
  return by ? `${describe(by)} in ${by.source}` : (scope.parent as FluxUnit | undefined)?.suspendedBy;
}

export function ignoreRulesOf(rules: KustomizationSpec['ignore'] = []): IgnoreRule[] {
  return rules.flatMap(({ paths, target }) =>
    paths.length > 0 ? { target, pointers: paths.includes('') ? [] : paths } : [],
  );
}

type Patches = Pick<KustomizationSpec, 'patches' | 'patchesStrategicMerge' | 'patchesJson6902'>;

/** In the order in which kustomize applies the three fields. */
export function patchesOf({
  patches = [],
  patchesStrategicMerge = [],
  patchesJson6902 = [],
}: Patches): KustomizeEdits['patches'] {
  return [
    ...patchesStrategicMerge.map((patch) => ({ patch: serialize(patch as JsonObject) })),
    ...patches,
    ...patchesJson6902.map(({ patch, target }) => ({ patch: serialize(patch as Json), target })),
  ];
}

export function placeIn({ kind, name, namespace, source, written }: Definition, use: FieldUse, path: Path): Place {
  return { use, path, object: { kind, name, namespace, source, within: written.within } };
}

/** Objects whose work ends with Flux. Nobody should find that out from an alert that never comes. */
function withoutEffect({ resources }: Rendering): Problem[] {
  const idle = resources.filter(({ resource }) =>
    /^(notification|image)\.toolkit\.fluxcd\.io$/.test(groupOf(resource)),
  );
  const sets = resources.filter(
    ({ resource }) =>
      isOperatorKind(resource, 'ResourceSet') && /\.toolkit\.fluxcd\.io\//.test(serialize(resource.spec ?? null)),
  );
  const kinds = [...new Set(idle.map(({ resource }) => resource.kind))].join(', ');
  return [
    ...idle
      .slice(0, 1)
      .map(
        (desired) =>
          [desired, `${kinds}: not applied, since trueup runs none of Flux's notifications or image updates`] as const,
      ),
    ...sets.map(
      (desired) =>
        [
          desired,
          `${describe(identityOf(desired.resource))} makes objects for Flux, and trueup does not run those`,
        ] as const,
    ),
  ].map(([desired, message]) => ({ code: 'flux-only', message, source: placeOf(desired) }));
}

interface Finishing {
  scope: UnitScope;
  artifact: Artifact;
  access: Access;
  /** For definitions that name none. */
  namespace: string;
  /** All that `after` depends on. */
  input: Json;
  holdsSecrets?: boolean;
  places?: Place[];
  after?(rendering: Rendering): Promise<Rendering> | Rendering;
}

/** The unit's rendering, with its files named as people know them. */
export function finished(
  resolved: Resolved,
  { scope, artifact, access, namespace, input, holdsSecrets, places = [], after }: Finishing,
): ResolvedUnit {
  const { files, pathOf } = artifact;
  const renamed = <T extends { source?: string }>(item: T): T =>
    item.source ? { ...item, source: item.source.replace(/^.*?(?=(:\d+)?$)/s, pathOf) } : item;
  const moved = (place: Place): Place => ({
    ...place,
    ...('file' in place && { file: pathOf(place.file) }),
    ...('folder' in place && place.folder !== undefined && { folder: pathOf(place.folder) }),
  });
  const inputs = resolved.inputs?.map((path) => pathOf(path));
  const keyOf = (inner: string | undefined): string | undefined =>
    inner && digest([inner, input, namespace, { ...access }, inputs ?? []]);
  return {
    files,
    inputs,
    inputKey: keyOf(resolved.inputKey),
    keyHoldsSecrets: holdsSecrets,
    pins: mergePins(resolved.pins, artifact.pins),
    places: [...(resolved.places ?? []).map(moved), ...places],
    objections: (rendering) => unreadSyncPatches(rendering, scope),
    async render() {
      const built = await resolved.render();
      const rendering = { ...built, resources: built.resources.map(renamed), errors: built.errors.map(renamed) };
      const done = (await after?.({ ...rendering, warnings: built.warnings.map(renamed) })) ?? rendering;
      return {
        ...done,
        inputKey: keyOf(built.inputKey),
        errors: [...done.errors, ...trespasses(done, access, namespace)],
        warnings: [...done.warnings, ...withoutEffect(done)],
      };
    },
  };
}
