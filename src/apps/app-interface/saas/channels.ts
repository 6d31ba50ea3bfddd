// Promotion channels, as dependencies between apps. sync/promotion.ts is the gate that reads them.
import type { AppDefinition, Dependency } from '../../../model/app.js';
import { remember } from '../../../model/memo.js';
import { attempt, Fault, within } from '../data/fault.js';
import type { Data } from '../data/load.js';
import type { Deployment, Saas } from './deployments.js';
import { hidesNamespaces } from './selector.js';

const DAY_MS = 86_400_000;

const repositoryOf = ({ template }: Deployment): string => template.url.replace(/(\.git)?\/*$/, '');

/** The commits that the saas file's app lists for this repository. */
export function versionsOf({ file, template }: Deployment, key: 'blockedVersions' | 'hotfixVersions'): string[] {
  return (file.app?.codeComponents ?? []).flatMap((component) =>
    component.url === template.url ? component[key] : [],
  );
}

export class Channels {
  private readonly publishers = new Map<string, Deployment[]>();
  /** A subscriber that missed a publisher would be let through too early. */
  private readonly doubtful: { path: string; text: string }[];

  constructor(saas: Saas, data: Data) {
    this.doubtful = [...saas.doubtful];
    const mayMiss = hidesNamespaces(data);
    for (const deployment of saas.deployments) {
      const { target } = deployment;
      const channels = attempt(() => (target.delete ? [] : (target.promotion?.publish ?? [])));
      if (channels instanceof Fault || (mayMiss && target.namespaceSelector))
        this.doubtful.push({ path: target.place.file, text: JSON.stringify(target.raw) });
      for (const channel of channels instanceof Fault ? [] : channels)
        remember(this.publishers, channel, (): Deployment[] => []).push(deployment);
    }
  }

  /** Throws a Fault when it cannot be told whom the target waits for. */
  definitionOf(deployment: Deployment): Pick<AppDefinition, 'after' | 'publishes' | 'subscription'> {
    const { promotion, delete: deleted } = deployment.target;
    if (!promotion || deleted) return { after: [] };
    const publishers = promotion.subscribe.flatMap((channel, i) => {
      const refuse = (why: string): Fault =>
        new Fault('bad-channel', `the channel "${channel}" ${why}`, within(promotion.place, 'subscribe', i));
      const broken = this.doubtful.find(({ text }) => text.includes(channel));
      if (broken) throw refuse(`may be published by a target that cannot be read, in ${broken.path}`);
      const found = this.publishers.get(channel);
      if (!found) throw refuse('is published by no target');
      const stranger = found.find((other) => repositoryOf(other) !== repositoryOf(deployment));
      if (stranger) throw refuse(`carries the commits of another repository, from ${stranger.name}`);
      return found;
    });
    return {
      after: [...new Set(publishers)].map(
        ({ name, namespace }): Dependency => ({ name, cluster: namespace.cluster.name, needs: 'promotion' }),
      ),
      ...(promotion.publish.length > 0 && { publishes: true }),
      ...(publishers.length > 0 && {
        subscription: { soakMs: promotion.soakDays * DAY_MS, exempt: versionsOf(deployment, 'hotfixVersions') },
      }),
    };
  }
}
