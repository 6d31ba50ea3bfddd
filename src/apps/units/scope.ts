// What one unit may learn of the rest of its tree, and of its cluster.

import type { TreeSettings } from '../../config/tree.js';
import { registerAppSecret } from '../../log/secrets.js';
import type { ResolveRequest } from '../../model/app.js';
import { at, equal, type Json, parsePointer } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import { DEFAULT_POLICY, type Policy } from '../../model/policy.js';
import { type Problem, problemOf, TrueupError } from '../../model/problem.js';
import { describe, isSecret } from '../../model/resource.js';
import { failed } from '../../render/rendering.js';
import { markSecretValues } from '../../secrets/sops/trace.js';
import type { Tree } from '../../sources/tree.js';
import { isTenant } from '../keys.js';
import type { ListingContext } from '../types.js';
import { inputOf } from './contents.js';
import type { Graph, MadeInput, Member } from './graph.js';
import { misspeltDefinitions } from './misspelt.js';
import type { Input, ObjectName, ResolvedUnit, ResolveScope, Tool, Unit, UnitObject, UnitScope } from './types.js';

/** One tree, at one commit. */
export interface TreeAt extends Pick<ResolveRequest, 'ref' | 'pins' | 'sealed'> {
  tool: Tool;
  settings: TreeSettings;
  context: ListingContext;
  root: Tree;
}

/** config.toml has the last word, so that git can narrow what it grants and never widen it. */
export function policyOf(
  unit: Pick<Unit, 'policy'> | undefined,
  { takeOver, serviceAccount, allowNamespaces }: TreeSettings,
): Policy {
  // Of a unit whose definition is faulty, not even its rights are known.
  const own = unit?.policy ?? { selfHeal: false };
  return {
    ...DEFAULT_POLICY,
    ...own,
    takeOver,
    admin: undefined,
    serviceAccount: serviceAccount ?? own?.serviceAccount,
    allowNamespaces: allowNamespaces ?? own?.allowNamespaces,
  };
}

/** The values in an object that are not plain in git. */
export function secretValuesIn({ resource, secretAt = [] }: Pick<UnitObject, 'resource' | 'secretAt'>): string[] {
  const values: string[] = [];
  for (const pointer of secretAt)
    eachLeaf(at(resource, ...parsePointer(pointer)) ?? null, (leaf) => {
      if (typeof leaf !== 'boolean') values.push(String(leaf));
    });
  return values;
}

async function wholeObject({ maker, object }: MadeInput): Promise<UnitObject | undefined> {
  const { inputs = [], wholeInputs } = maker.reading?.contents ?? {};
  return object.abridged ? (await wholeInputs?.())?.[inputs.indexOf(object)] : object;
}

function sameServer(a: string | undefined, b: string): boolean {
  const plain = (server = ''): string => server.toLowerCase().replace(/(:443)?\/*$/, '');
  return plain(a) === plain(b);
}

/** Answers a unit's questions from one state of the graph, and notes them, to tell later whether the answers still hold. */
export class Inquiry {
  readonly makers = new Set<string>();
  readonly warnings: Problem[] = [];
  /** It lacked an input that a unit which is not yet read may turn out to render. */
  isWaiting = false;
  private readonly checks: ((graph: Graph) => Promise<boolean>)[] = [];
  private readonly home: string;

  constructor(
    private readonly tree: TreeAt,
    private readonly graph: Graph,
    private readonly member: Member,
    /** Whether to wait for such a unit, rather than to ask the cluster. */
    private readonly waits = false,
  ) {
    this.home = member.definition?.cluster ?? tree.settings.cluster;
  }

  async stillHolds(graph: Graph): Promise<boolean> {
    for (const check of this.checks) if (!(await check(graph).catch(() => false))) return false;
    return true;
  }

  scope(): UnitScope {
    const { context, settings, root } = this.tree;
    const { home } = this;
    return {
      context,
      settings,
      root,
      name: this.member.name,
      cluster: home,
      parent: this.member.parent?.unit,
      asksAgain: () => {
        this.isWaiting ||= this.waits;
        return this.waits;
      },
      find: (name) => this.ask((graph) => graph.find(home, name)),
      all: (kind) => this.ask((graph) => graph.all(home, kind)),
      rendered: async (kind, test) => {
        const objects = await this.askLater(async (graph) => {
          const made = graph.inputsOn(home).filter(({ name, object }) => {
            return name.kind === kind && test({ ...object.resource.metadata, namespace: name.namespace });
          });
          return (await Promise.all(made.map(wholeObject))).flatMap((object) => object ?? []);
        });
        // Such Secrets hold names and addresses too. The fetcher hides the logins among them.
        return objects.map(inputOf);
      },
      async clusterFor({ name, server }) {
        const names = [...context.settings.clusters.keys()];
        if (name !== undefined && names.includes(name)) return name;
        if (server === undefined) return undefined;
        const servers = await Promise.all(names.map(context.serverOf));
        return names.find((_, i) => sameServer(servers[i], server));
      },
    };
  }

  async resolve(unit: Unit, request: ResolveRequest): Promise<ResolvedUnit> {
    const { context, settings, root, ref, tool } = this.tree;
    const { name, definition } = this.member;
    const policy = policyOf(unit, settings);
    const own = unit.policy.serviceAccount;
    if (own && own !== policy.serviceAccount) {
      const message = `it asks for the service account ${own}, and config.toml runs this tree as ${policy.serviceAccount}`;
      throw new TrueupError('not-allowed', message, definition?.source);
    }
    const secrets = definition ? secretValuesIn(definition) : [];
    for (const value of secrets) registerAppSecret(name, value);
    const scope: ResolveScope = {
      ...this.scope(),
      fetcher: context.fetcher.for({
        tenant: isTenant(policy),
        own: { source: settings.source, commit: ref && root.commit },
        pins: request.pins,
        onProgress: request.onProgress,
      }),
      input: (wanted, options) => this.input(wanted, policy, options),
      liveSecrets: async (namespace, labelSelector) => {
        const reader = context.clusterReader?.({ name, cluster: this.home, policy });
        const found = await reader?.list({ apiVersion: 'v1', kind: 'Secret', namespace }, { labelSelector });
        return (found ?? []).map((resource) => inputOf({ resource }));
      },
    };
    const resolved = await unit.resolve(request, scope).catch((error: unknown): ResolvedUnit => {
      if (!(error instanceof AggregateError)) throw error;
      return { render: async () => failed(error) };
    });
    return {
      ...resolved,
      keyHoldsSecrets: resolved.keyHoldsSecrets || !!definition?.secretAt,
      async render() {
        const rendering = await resolved.render();
        const misspelt = await misspeltDefinitions(rendering.resources, tool, resolved.files ?? root);
        const errors = [...rendering.errors, ...misspelt];
        return { ...rendering, errors, resources: markSecretValues(rendering.resources, secrets) };
      },
    };
  }

  private async input(
    wanted: ObjectName,
    policy: Policy,
    { optional, source = this.member.definition?.source }: Parameters<ResolveScope['input']>[1] = {},
  ): Promise<Input | undefined> {
    const { home: cluster } = this;
    const made = this.graph.input(cluster, wanted);
    if (made) this.makers.add(made.maker.id);
    const [rendered] = await this.askLater(async (graph) => {
      const found = graph.input(cluster, wanted);
      // What a chart generates is known only to the cluster.
      const object = found && !found.object.volatileAt && (await wholeObject(found));
      return object ? [object] : [];
    });
    if (rendered) {
      const { files, places: within } = made?.maker.reading ?? {};
      const isOwn = files?.commit === this.tree.root.commit;
      return {
        ...this.opened(rendered),
        declaration: isOwn ? { ...wanted, source: rendered.source, within } : undefined,
      };
    }
    const code = this.tree.context.clusterReader ? 'missing-input' : 'cluster-input';
    const missing = (why: string): TrueupError =>
      new TrueupError(code, `it reads ${describe(wanted)}, which no unit renders${why}`, source);
    this.isWaiting ||= this.waits;
    if (this.waits) throw missing('');
    const reader = this.tree.context.clusterReader?.({ name: this.member.name, cluster, policy });
    const live = await reader?.get({ apiVersion: 'v1', ...wanted }).catch((error: unknown) => {
      const cause = problemOf(error);
      throw new TrueupError(cause.code, `cannot read ${describe(wanted)}: ${cause.message}`, source);
    });
    if (live) return this.opened({ resource: live });
    if (!optional) throw missing(reader ? ` and ${cluster} does not have` : ', and there is no cluster to ask');
    if (!reader) this.warnings.push(problemOf(missing('. It is optional, and a cluster may have it')));
    return undefined;
  }

  private opened(object: Pick<UnitObject, 'resource' | 'secretAt'>): Input {
    const input = inputOf(object);
    const secrets = isSecret(object.resource) ? Object.values(input.data) : secretValuesIn(object);
    for (const value of secrets) registerAppSecret(this.member.name, value);
    return input;
  }

  private ask<T extends UnitObject | UnitObject[] | undefined>(question: (graph: Graph) => T): T {
    // Noted first, since the question may throw.
    const attempt = (graph: Graph): Json => {
      try {
        return resourcesIn(question(graph));
      } catch (error) {
        return problemOf(error).message;
      }
    };
    const answer = attempt(this.graph);
    this.checks.push(async (graph) => equal(attempt(graph), answer));
    return question(this.graph);
  }

  private async askLater(question: (graph: Graph) => Promise<UnitObject[]>): Promise<UnitObject[]> {
    const answer = await question(this.graph);
    this.checks.push(async (graph) => equal(resourcesIn(await question(graph)), resourcesIn(answer)));
    return answer;
  }
}

function resourcesIn(answer: UnitObject | UnitObject[] | undefined): Json {
  return [answer ?? []].flat().map(({ resource }) => resource);
}
