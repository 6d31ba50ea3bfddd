// The keys of `argocd-cm` that change what an Application comes to. docs/argocd.md lists them.
import * as z from 'zod/mini';
import { digest } from '../../manifest/json.js';
import { parseDocuments } from '../../manifest/parse.js';
import type { Desired } from '../../model/app.js';
import { parseJqPath } from '../../model/jq-path.js';
import type { IgnoreRule } from '../../model/policy.js';
import { type Identity, identityOf, type StringMap } from '../../model/resource.js';
import { isLocal } from './clusters.js';
import { globMatches } from './glob.js';
import { ignoredFields, text, texts } from './schema.js';
import { selector, selects } from './selector.js';
import { ignoreRuleOf, MORE_OF_JQ } from './sync-policy.js';

const filters = z.array(z.partial(z.object({ apiGroups: texts, kinds: texts, clusters: texts })));
const globalProjects = z.array(z.object({ projectName: text, labelSelector: z.optional(selector) }));
const customizations = z.record(text, z.nullable(z.object({ ignoreDifferences: z.optional(text) })));

type Filter = z.output<typeof filters>[number];

const NEVER_APPLIED: Filter[] = [
  { apiGroups: ['events.k8s.io', 'metrics.k8s.io'] },
  { apiGroups: [''], kinds: ['Event'] },
  { apiGroups: ['coordination.k8s.io'], kinds: ['Lease'] },
];

/** trueup builds as with the first three, and a kustomization that needs a plugin is an error of its own. */
const HARMLESS_BUILD_OPTIONS =
  /^--(enable-helm|load[-_]restrictor|reorder|helm-command|helm-debug|enable[-_]alpha[-_]plugins|enable-exec)(=|$)/;

/** What an Application came to, for a key to tell whether it has a say in that. */
export interface Rendered {
  resources: Desired[];
  server: string;
  /** `helm`, `kustomize` or `jsonnet`. */
  renderers: string[];
  projectLabels: StringMap;
}

interface Effect {
  key: string;
  concerns(rendered: Rendered): boolean;
  /** Why the Applications that it concerns cannot be synced. */
  refusal?: string;
}

function isListed(list: Filter[], { group, kind }: Pick<Identity, 'group' | 'kind'>, server: string): boolean {
  return onCluster(list, server).some(
    ({ apiGroups = [], kinds = [] }) =>
      (apiGroups.length === 0 || apiGroups.some((pattern) => globMatches(pattern, group))) &&
      (kinds.length === 0 || kinds.includes('*') || kinds.includes(kind)),
  );
}

function onCluster(list: Filter[], server: string): Filter[] {
  return list.filter(({ clusters = [] }) => clusters.length === 0 || clusters.some((one) => globMatches(one, server)));
}

function anyObject(test: (id: Identity, server: string) => boolean): Effect['concerns'] {
  return ({ resources, server }) => resources.some(({ resource }) => test(identityOf(resource), server));
}

export class Settings {
  readonly ignore: IgnoreRule[] = [];
  private globalProjects: z.output<typeof globalProjects> = [];
  readonly effects: Effect[] = [];
  private exclusions: Filter[] = [];
  private inclusions: Filter[] = [];

  private constructor(private readonly data: StringMap) {}

  static async from(data: StringMap): Promise<Settings> {
    const settings = new Settings(data);
    await settings.readFilters();
    await settings.readIgnoreDifferences();
    await settings.readGlobalProjects();
    settings.readSwitches();
    return settings;
  }

  /** Changes when an Application may come out otherwise. */
  get key(): string {
    return digest([this.exclusions, this.inclusions, this.effects.map(({ key, refusal = '' }) => [key, refusal])]);
  }

  /** Whether Argo CD neither applies nor prunes such an object. */
  excludes(id: Pick<Identity, 'group' | 'kind'>, server: string): boolean {
    return isListed([...NEVER_APPLIED, ...this.exclusions], id, server) || this.isNotIncluded(id, server);
  }

  private isNotIncluded(id: Pick<Identity, 'group' | 'kind'>, server: string): boolean {
    return onCluster(this.inclusions, server).length > 0 && !isListed(this.inclusions, id, server);
  }

  /** Each key holds a YAML document. */
  private async parse<Schema extends z.ZodMiniType>(
    key: string,
    schema: Schema,
    yaml = this.data[key] ?? '',
  ): Promise<z.output<Schema> | undefined> {
    const parsed = await parseDocuments(yaml, key).catch(() => undefined);
    if (parsed?.documents.length === 0) return undefined;
    const result = schema.safeParse(parsed?.documents[0]?.value);
    if (!result.success)
      this.effects.push({ key, concerns: () => true, refusal: 'does not have the form that Argo CD reads' });
    return result.data;
  }

  private async readFilters(): Promise<void> {
    this.exclusions = (await this.parse('resource.exclusions', filters)) ?? [];
    this.inclusions = (await this.parse('resource.inclusions', filters)) ?? [];
    this.effects.push(
      { key: 'resource.exclusions', concerns: anyObject((id, server) => isListed(this.exclusions, id, server)) },
      { key: 'resource.inclusions', concerns: anyObject((id, server) => this.isNotIncluded(id, server)) },
    );
  }

  /** The key of one kind takes the place of that kind's entry in the older, single key. */
  private async readIgnoreDifferences(): Promise<void> {
    const byKind = new Map<string, [key: string, yaml: string]>();
    for (const [kind, entry] of Object.entries((await this.parse('resource.customizations', customizations)) ?? {}))
      byKind.set(kind, ['resource.customizations', entry?.ignoreDifferences ?? '']);
    for (const [key, yaml] of Object.entries(this.data)) {
      const [, kind] = /^resource\.customizations\.ignoreDifferences\.(.+)/.exec(key) ?? [];
      if (kind) byKind.set(kind === 'all' ? '*/*' : kind.replace('_', '/'), [key, yaml]);
    }
    for (const [name, [key, yaml]] of byKind) {
      const [kind = '', group = ''] = name.split('/').reverse();
      const rule = ignoreRuleOf({ ...(await this.parse(key, ignoredFields, yaml)), group, kind });
      if (!rule) continue;
      const isReadable = rule.jq?.every(parseJqPath);
      if (isReadable) this.ignore.push(rule);
      const concerns = anyObject((id) => globMatches(group, id.group) && globMatches(kind, id.kind));
      this.effects.push({ key, concerns, refusal: isReadable ? undefined : MORE_OF_JQ });
    }
  }

  private async readGlobalProjects(): Promise<void> {
    this.globalProjects = (await this.parse('globalProjects', globalProjects)) ?? [];
    this.effects.push({
      key: 'globalProjects',
      concerns: ({ projectLabels }) => this.globalsOf(projectLabels).length > 0,
    });
  }

  /** The names of the projects whose limits a project with these labels has too. */
  globalsOf(labels: StringMap): string[] {
    return this.globalProjects.flatMap(({ projectName, labelSelector = {} }) =>
      selects(labelSelector, labels) ? projectName : [],
    );
  }

  private readSwitches(): void {
    const { data, effects } = this;
    const uses =
      (renderer: string): Effect['concerns'] =>
      ({ renderers }) =>
        renderers.includes(renderer);
    for (const renderer of ['helm', 'kustomize', 'jsonnet']) {
      const key = `${renderer}.enable`;
      if ((data[key] || 'true') !== 'true')
        effects.push({ key, concerns: uses(renderer), refusal: `turns off ${renderer}, which this Application needs` });
    }
    for (const [key, options] of Object.entries(data).filter(([key]) => key.startsWith('kustomize.buildOptions'))) {
      const flag = options.split(/\s+/).find((word) => word.startsWith('-') && !HARMLESS_BUILD_OPTIONS.test(word));
      if (flag) effects.push({ key, concerns: uses('kustomize'), refusal: `has ${flag}, which is not supported` });
    }
    const key = 'cluster.inClusterEnabled';
    if (data[key] === 'false')
      effects.push({
        key,
        concerns: ({ server }) => isLocal(server),
        refusal: "rules out this Application's destination",
      });
  }
}
