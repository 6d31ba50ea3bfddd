// The folder at the top of the tree, read as the Kustomization that `flux bootstrap` or the Flux Operator makes for it.
import type { Rendering, Resolved } from '../../model/app.js';
import { stringAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import { prepare } from '../../render/index.js';
import { withIdentitiesChecked } from '../../render/unfilled.js';
import type { SopsKeys } from '../../secrets/sops/open.js';
import { keysOf } from '../keys.js';
import type { Unit, UnitRendering, UnitScope } from '../units/types.js';
import { installationIn } from './installation.js';
import { FLUX_NAMESPACE, isDefinition } from './kinds.js';
import { NO_HELM_CHARTS, withoutCommon } from './kustomization.js';
import { withVariables } from './post-build.js';
import { type FilteredTrees, isOwnSource, isTopOfTree, Sources } from './sources/index.js';
import { finished } from './unit.js';

/** The root decides how Flux is set up, so it is read the same whatever that turns out to be. */
const DEFAULTS = installationIn({ all: () => [], find: () => undefined }, 'kustomize-controller');

function takesOver(resource: Resource, scope: UnitScope): boolean {
  const [kind = '', name = '', namespace] = ['kind', 'name', 'namespace'].map((key) =>
    stringAt(resource, 'spec', 'sourceRef', key),
  );
  const source = { kind, name, namespace: namespace ?? resource.metadata.namespace ?? FLUX_NAMESPACE };
  const isAtRoot = resource.kind === 'Kustomization' && isTopOfTree(stringAt(resource, 'spec', 'path'), scope);
  return isAtRoot && isOwnSource(source, scope, DEFAULTS);
}

/** Only the root's own Kustomization may know where the keys are. It is enough to find that one, which takes the root's place. */
async function successorOnly(sealed: Resolved, scope: UnitScope): Promise<UnitRendering | undefined> {
  const { resources, ...rest } = await sealed.render();
  if (!resources.some(({ resource }) => takesOver(resource, scope))) return undefined;
  const isNeeded = (resource: Resource): boolean =>
    isDefinition(resource) && (takesOver(resource, scope) || !['Kustomization', 'HelmRelease'].includes(resource.kind));
  const spare = (): string => 'the files at the top of the tree could not be decrypted';
  return { ...rest, resources: resources.filter(({ resource }) => isNeeded(resource)), keepsChildren: true, spare };
}

export function rootUnit({ settings }: UnitScope, filtered: FilteredTrees): Unit {
  const { path, vars } = settings;
  return {
    path,
    namespace: FLUX_NAMESPACE,
    policy: { helm: { hookRules: 'none' } },
    cascades: true,
    async resolve(request, scope) {
      const artifact = await new Sources(scope, request, DEFAULTS, filtered).own('');
      const prepareWith = (keys: SopsKeys): Promise<Resolved> =>
        prepare({
          ...scope.context.renderServices,
          tree: artifact.tree,
          path,
          keys,
          fetcher: scope.fetcher,
          include: [],
          exclude: [],
          app: { name: scope.name, renamed: false, fromAppSet: false },
          kustomize: { generate: true, unfilled: true, refusesCharts: NO_HELM_CHARTS, source: path || '.' },
        });
      const values = new Map(Object.entries(vars ?? {}).map(([name, text]) => [name, { text, isSecret: false }]));
      const after = async (built: Rendering): Promise<Rendering> => {
        const lacksKeys =
          built.errors.length > 0 && built.errors.every(({ code }) => /^(sops-|missing-program)/.test(code));
        if (lacksKeys) return (await successorOnly(await prepareWith({ use: 'sealed' }), scope)) ?? built;
        if (built.resources.some(({ resource }) => takesOver(resource, scope))) return built;
        return withIdentitiesChecked(values.size > 0 ? await withVariables(built, { values, strict: true }) : built);
      };
      const resolved = await prepareWith(keysOf(settings, request.sealed));
      const unit = finished(resolved, {
        scope,
        artifact,
        access: {},
        namespace: FLUX_NAMESPACE,
        input: [vars ?? null, settings.ownSource ?? null, settings.ownSourceRoot ?? null],
        after,
      });
      return { ...unit, comparable: withoutCommon };
    },
  };
}
