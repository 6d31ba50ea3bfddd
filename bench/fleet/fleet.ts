import { type Json, stringAt } from '../../src/model/json.js';
import { INSTANCE_LABEL } from '../../src/model/marks.js';
import type { Resource } from '../../src/model/resource.js';
import { launch } from '../command.js';
import { DAEMON_TABLE } from '../daemon.js';
import type { Lab } from '../lab.js';
import { Site } from '../site.js';
import type { Bench, Sample } from '../types.js';
import { type Files, times } from '../workload.js';

/** On each cluster. */
export const APPS = 100;

export const appName = (index: number): string => `a${index}`;

export function releaseOf(live: Json): string | undefined {
  return stringAt(live, 'data', 'release');
}

function filesOf(apps: number[], release: string): Files {
  const data = { release, payload: 'x'.repeat(2000) };
  const object = (name: string): Resource => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
  return new Map(apps.map(appName).map((name) => [`apps/${name}/map.yaml`, [object(name)]]));
}

interface Wiring {
  /** Count the requests, which costs the server an audit log. */
  logged?: boolean;
  /** Some clusters that are reached at another address. */
  detour?: { clusters: string[]; server: string };
}

/** 100 apps of one ConfigMap on each of many clusters. One server plays them all: each is a namespace and a state namespace. */
export class Fleet {
  readonly clusters: string[];
  readonly site: Site;

  constructor(
    readonly bench: Bench,
    readonly lab: Lab,
    size: number,
  ) {
    this.clusters = times(size, (i) => `c${i}`);
    this.site = new Site(
      bench,
      lab,
      filesOf(
        times(APPS, (i) => i),
        'first',
      ),
    );
  }

  get apps(): number {
    return this.clusters.length * APPS;
  }

  record(row: string, sample: Sample): void {
    this.bench.record(`${this.clusters.length}: ${row}`, sample);
  }

  wire({ logged, detour }: Wiring = {}): void {
    const direct = this.lab.kubeconfigFor({ unlogged: !logged });
    const other = detour && this.lab.kubeconfigFor({ unlogged: !logged, server: detour.server });
    const entries = this.clusters.map((name) => {
      const kubeconfig = JSON.stringify(detour?.clusters.includes(name) ? other : direct);
      return `[clusters.${name}]\nkubeconfig = ${kubeconfig}\nstate_namespace = "state-${name}"\n`;
    });
    const apps = `[app_sets.all]\nglob = "apps/{app}"\nname = "\${app}"\nnamespace = "\${cluster}"\nclusters = ${JSON.stringify(this.clusters)}\n`;
    // One server takes the renewals of all clusters, so past 100 they are spaced out to stay at that rate.
    const lease = `lease_seconds = ${Math.max(15, Math.round(this.clusters.length * 0.15))}\n`;
    this.site.configure(apps + DAEMON_TABLE + lease, entries.join(''));
  }

  /** Every row needs it. It fails unless every app succeeds. */
  async firstSync(): Promise<void> {
    await this.lab.admin.create(
      this.clusters.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    );
    this.wire();
    this.record('first sync', await launch(this.site.command('sync')).ended);
  }

  /** Gives these apps a new release. `more` is committed with it. */
  commit(apps: number[], release: string, more: Files = new Map()): void {
    this.site.commit(new Map([...filesOf(apps, release), ...more]));
  }

  /** Notes each app that comes to have the release, as `CLUSTER/APP`, until `stop`. */
  async arrivals(release: string): Promise<{ seen: Set<string>; stop(): void }> {
    const seen = new Set<string>();
    const stop = await this.lab.admin.follow(`/api/v1/configmaps?labelSelector=${INSTANCE_LABEL}`, (live) => {
      if (releaseOf(live) === release) seen.add(`${live.metadata.namespace}/${live.metadata.name}`);
    });
    return { seen, stop };
  }
}
