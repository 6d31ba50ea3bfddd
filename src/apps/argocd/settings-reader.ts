// Where a tree's `argocd-cm` comes from.
import { remember } from '../../model/memo.js';
import type { Problem } from '../../model/problem.js';
import { inputOf } from '../units/contents.js';
import { policyOf } from '../units/scope.js';
import type { UnitScope } from '../units/types.js';
import { type Rendered, Settings } from './settings.js';

const NAME = 'argocd-cm';

/** An Application's settings, and what they have against it. */
export interface SettingsInUse {
  settings: Settings;
  objections(rendered: Rendered): Promise<Problem[]>;
}

/** The Applications of one tree share it, and so parse each text and ask the cluster once. */
export class SettingsReader {
  private readonly parsed = new Map<string, Promise<Settings>>();
  private readonly live = new Map<string, Promise<Settings>>();

  /** From the tree, under those of config.toml. */
  async read(scope: UnitScope, namespaces: string[]): Promise<SettingsInUse> {
    const { argocdCm, name: tree } = scope.settings;
    const [made] = await scope.rendered(
      'ConfigMap',
      ({ name, namespace = '' }) => name === NAME && namespaces.includes(namespace),
    );
    const data = { ...made?.data, ...argocdCm };
    const settings = await remember(this.parsed, JSON.stringify(data), () => Settings.from(data));
    const table = `[argocd.${tree}.argocd_cm]`;
    const objections = async (rendered: Rendered): Promise<Problem[]> => {
      const refusals = settings.effects.filter(({ refusal, concerns }) => refusal && concerns(rendered));
      const problems = refusals.map(({ key, refusal }) => ({
        code: 'bad-definition',
        message: `${NAME}: ${key} ${refusal}. A key under ${table} in config.toml takes its place`,
      }));
      if (made || argocdCm) return problems;
      const live = await Promise.all(namespaces.map((namespace) => this.onCluster(scope, namespace)));
      const keys = live.flatMap(({ effects }) =>
        effects.flatMap(({ key, concerns }) => (concerns(rendered) ? key : [])),
      );
      const message = `the cluster's ${NAME} changes this Application with ${[...new Set(keys)].join(', ')}, and the tree does not render that ConfigMap. Copy those keys to ${table} in config.toml`;
      return keys.length > 0 ? [{ code: 'missing-input', message }] : [];
    };
    return { settings, objections };
  }

  /** It is never obeyed: the tree would then change its meaning when that cluster is down, or when Argo CD is removed. */
  private onCluster({ context, settings, cluster, name }: UnitScope, namespace: string): Promise<Settings> {
    return remember(this.live, `${cluster} ${namespace}`, async () => {
      const reader = context.clusterReader?.({ name, cluster, policy: policyOf(undefined, settings) });
      const resource = await reader
        ?.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: NAME })
        .catch(() => undefined);
      return Settings.from(resource ? inputOf({ resource }).data : {});
    });
  }
}
