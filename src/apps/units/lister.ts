import type { TreeSettings } from '../../config/tree.js';
import { type AppSource, appKey, type ResolveRequest } from '../../model/app.js';
import { groupBy, remember } from '../../model/memo.js';
import { mentionsOf } from '../../model/mentions.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import type { Lister, Listing, ListingContext } from '../types.js';
import { appDefinition, type Discovered, inheritedPins, resolveUnit } from './app-source.js';
import { ContentsCache } from './contents.js';
import { discover } from './discover.js';
import { errorsOf, lineageOf, type Member } from './graph.js';
import { dependenciesIn } from './order.js';
import { retire, treeName, whyUnlisted } from './removal.js';
import { sharedObjectsIn } from './shared.js';
import type { Tool } from './types.js';

type Version = Pick<ResolveRequest, 'ref' | 'pins' | 'sealed'>;

interface ListedTree extends Discovered {
  /** The same tree at another commit, since a unit's definition is of its commit too. */
  at(version: Version): Promise<Discovered>;
}

/** Two units of one name on one cluster would share an inventory, so neither is synced. */
function refuseNamesakes(trees: Discovered[]): void {
  const claims = trees.flatMap(({ tree, graph }) => [...graph.members.values()].map((member) => ({ tree, member })));
  for (const group of groupBy(claims, ({ member }) => appKey(member)).values()) {
    if (group.length < 2) continue;
    const who = group.map(({ tree, member: { definition } }) =>
      definition ? `${describe(definition)} (${placeOf(definition)})` : `[${treeName(tree)}]`,
    );
    for (const { member } of group) {
      const message = `${who.join(' and ')} would each be app ${member.name}; rename one`;
      member.faults.push({ code: 'name-collision', message, source: member.definition?.source });
    }
  }
}

function missingAt({ tree, graph }: Discovered, member: Member): TrueupError {
  const survivor = lineageOf(member).flatMap(({ id }) => graph.members.get(id) ?? [])[0];
  const [cause] = survivor ? errorsOf(survivor) : [];
  const message = `no unit is app ${member.name} at commit ${tree.root.commit.slice(0, 12)}`;
  return new TrueupError(
    cause?.code ?? 'missing-path',
    cause ? `${message}: ${cause.message}` : message,
    cause?.source,
    cause && survivor && [{ name: survivor.name, cluster: survivor.cluster }, ...mentionsOf(cause)],
  );
}

function appsOf(listed: ListedTree): AppSource[] {
  const { graph, shared, at } = listed;
  const after = dependenciesIn(graph, shared);
  return [...graph.members.values()].map((member) => ({
    ...appDefinition(listed, member, after),
    async resolve(request) {
      const inherited = inheritedPins(member).map(({ name }) => name);
      const pins = request.pins?.filter(({ name }) => inherited.includes(name));
      const then = await at({ ref: request.ref, sealed: request.sealed, pins });
      const same = then.graph.members.get(member.id);
      if (!same) throw missingAt(then, member);
      return resolveUnit(then, same, request);
    },
  }));
}

/** The earlier apps that a broken unit had defined. They take no new commit, and can still be rendered at the delivered one. */
function strandedApps({ tree, graph, at }: ListedTree): AppSource[] {
  return (tree.context.earlier ?? []).flatMap((app) => {
    const [id = ''] = app.origin.unit?.lineage ?? [];
    const why = graph.members.has(id) ? undefined : whyUnlisted(app, tree, graph);
    if (typeof why !== 'object') return [];
    const stranded = new TrueupError(why.code, why.message, why.source);
    return {
      ...app,
      after: [],
      async resolve(request) {
        const then = request.ref ? await at(request) : undefined;
        const member = then?.graph.members.get(id);
        if (!then || !member) throw stranded;
        return resolveUnit(then, member, request);
      },
    };
  });
}

export function openLister(tool: Tool, trees: TreeSettings[], cacheDir: string): Lister {
  const cache = new ContentsCache(tool, cacheDir);

  async function listTree(settings: TreeSettings, context: ListingContext): Promise<ListedTree> {
    const versions = new Map<string, Promise<Discovered>>();
    const at = async ({ ref, pins = [], sealed = false }: Version): Promise<Discovered> => {
      const root = await context.tree(settings.source, ref);
      return remember(versions, JSON.stringify([root.commit, pins, sealed]), async () => {
        const tree = { tool, settings, context, root, ref, pins, sealed };
        const graph = await discover(tree, cache);
        return { tree, graph, shared: await sharedObjectsIn(graph) };
      });
    };
    return { ...(await at({ sealed: context.sealed })), at };
  }

  async function list(context: ListingContext): Promise<Listing> {
    cache.startListing();
    const errors: Listing['errors'] = [];
    const results = await Promise.all(
      trees.map((settings) =>
        listTree(settings, context).catch((error: unknown) => {
          if (!(error instanceof TrueupError)) throw error;
          errors.push({ code: error.code, message: `[${treeName({ settings })}]: ${error.message}` });
          return [];
        }),
      ),
    );
    const listed = results.flat();
    refuseNamesakes(listed);
    const apps = [...listed.flatMap(strandedApps), ...listed.flatMap(appsOf)];
    return {
      apps: [...new Map(apps.map((app) => [appKey(app), app])).values()],
      errors,
      retire: (orphan) => listed.map(({ tree, graph }) => retire(orphan, tree, graph)).find(Boolean),
      whyUnlisted: (orphan) => listed.map(({ tree, graph }) => whyUnlisted(orphan, tree, graph)).find(Boolean),
    };
  }

  return { list };
}
