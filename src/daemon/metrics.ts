import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { appKey } from '../model/app.js';
import { groupBy } from '../model/memo.js';
import { VERSION } from '../model/version.js';
import { rollbackPinIn } from '../sync/stages/rollback-pin.js';
import { type Route, sendText } from './http/route.js';
import { READER } from './http/viewer.js';
import { type AppStatus, isLed, LACKS, lacksOf, statusOf } from './status.js';
import type { AppStore } from './store.js';

export interface Metrics {
  route: Route;
  passEnded(trigger: string, seconds: number): void;
  fetched(source: string, ok: boolean): void;
  webhook(status: number): void;
  notified(ok: boolean): void;
  reloaded(ok: boolean): void;
}

export interface WatchCount {
  cluster: string;
  up: number;
  down: number;
}

type Sample = [labels: string[], value: number];

function sampledGauge(
  registry: Registry,
  name: string,
  help: string,
  labelNames: string[],
  samples: () => Sample[],
): Gauge {
  return new Gauge({
    name,
    help,
    labelNames,
    registers: [registry],
    collect() {
      this.reset();
      for (const [labels, value] of samples()) this.labels(...labels).set(value);
    },
  });
}

/** Which apps get series of their own, by the value of `?apps=`. A fleet has too many for all. */
const APP_FILTERS = new Map<string, (app: AppStatus) => boolean>([
  ['all', () => true],
  ['troubled', (app) => app.state !== 'synced' || !!app.holds || !['healthy', 'unknown'].includes(app.health)],
  ['none', () => false],
]);

const ROLES = ['wanted', 'delivered', 'healthy'] as const;

/** Made anew for each scrape, so an app that goes leaves no series behind. */
function appMetrics(apps: AppStatus[], drifts: ReadonlyMap<string, number>): Registry {
  const registry = new Registry();
  const appGauge = (name: string, help: string, labels: string[], sample: (app: AppStatus) => Sample): Gauge =>
    sampledGauge(registry, name, help, ['app', 'cluster', ...labels], () =>
      apps.map((app) => {
        const [values, value] = sample(app);
        return [[app.name, app.cluster, ...values], value];
      }),
    );
  appGauge('trueup_app_state', '1 for the state that the app is in.', ['state'], (app) => [[app.state], 1]);
  appGauge('trueup_app_health', "1 for the app's health.", ['health'], (app) => [[app.health], 1]);
  appGauge('trueup_app_rolled_back', '1 while the daemon pins the app because a release failed.', [], (app) => [
    [],
    rollbackPinIn(app.holds) ? 1 : 0,
  ]);
  appGauge('trueup_app_pending_changes', 'Changes that are planned and not made.', [], (app) => [
    [],
    app.changes.filter((change) => !change.applied).length,
  ]);
  appGauge('trueup_app_checked_timestamp_seconds', "When the app's last pass ended.", [], ({ seenAt }) => [
    [],
    Date.parse(seenAt.state) / 1000,
  ]);
  appGauge('trueup_app_revisions', 'Always 1. A commit that is not known is empty.', [...ROLES], ({ revisions }) => [
    ROLES.map((role) => revisions?.[role]?.revision ?? ''),
    1,
  ]);
  sampledGauge(
    registry,
    'trueup_app_phase_start_timestamp_seconds',
    'When the phase under way began.',
    ['app', 'cluster', 'phase'],
    () =>
      apps.flatMap(({ name, cluster, activity }): Sample[] =>
        activity ? [[[name, cluster, activity.phase], Date.parse(activity.since) / 1000]] : [],
      ),
  );
  const drifted = new Counter({
    name: 'trueup_drift_total',
    help: 'Objects found drifted.',
    labelNames: ['app', 'cluster'],
    registers: [registry],
  });
  for (const app of apps) drifted.inc({ app: app.name, cluster: app.cluster }, drifts.get(appKey(app)) ?? 0);
  return registry;
}

export function createMetrics(store: AppStore, watches: () => WatchCount[] = () => []): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers });
  const gauge = (name: string, help: string, labelNames: string[], samples: () => Sample[]): Gauge =>
    sampledGauge(registry, name, help, labelNames, samples);
  // A standby stays silent on apps, so that each is counted once.
  const led = (): AppStatus[] => store.all().flatMap((record) => (isLed(record) ? statusOf(record, store) : []));

  gauge('trueup_info', 'Always 1.', ['version', 'installation', 'shard', 'dry_run'], () => {
    const { instance, shard, dryRun } = store.info();
    return [[[VERSION, instance, `${shard.id}`, `${dryRun}`], 1]];
  });
  gauge('trueup_shards', 'How many shards there should be.', [], () => [[[], store.info().shard.count]]);
  gauge('trueup_lacks', '1 for each reason that this process leaves out apps.', ['code'], () => {
    const lacking = lacksOf(store, READER, store.info()).map(({ code }) => code);
    return LACKS.map((code) => [[code], Number(lacking.includes(code))]);
  });
  gauge('trueup_leader', "1 when this process runs the cluster's passes.", ['cluster', 'shard'], () =>
    store.info().clusters.map(({ name, leading }) => [[name, `${store.info().shard.id}`], Number(leading)]),
  );
  gauge('trueup_cluster_up', '0 while the cluster, or its Lease, cannot be reached.', ['cluster'], () =>
    store.info().clusters.map(({ name }) => [[name], Number(!store.problemOn(name))]),
  );
  gauge('trueup_errors', 'Errors that belong to no one app.', [], () => [[[], store.info().errors.length]]);
  gauge('trueup_watches', 'Metadata watches, by whether they work.', ['cluster', 'state'], () =>
    watches().flatMap(({ cluster, up, down }): Sample[] => [
      [[cluster, 'up'], up],
      [[cluster, 'down'], down],
    ]),
  );
  gauge('process_resident_memory_bytes', 'Resident memory.', [], () => [[[], process.memoryUsage.rss()]]);
  new Counter({
    name: 'process_cpu_seconds_total',
    help: 'CPU time, without that of git, Helm and kustomize.',
    registers,
    collect() {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
  gauge('trueup_apps', 'Apps, counted by state and health.', ['cluster', 'state', 'health'], () =>
    [...groupBy(led(), (app) => [app.cluster, app.state, app.health].join('\n'))].map(([labels, records]) => [
      labels.split('\n'),
      records.length,
    ]),
  );

  const changes = counter('trueup_changes_total', 'Changes made.', ['cluster', 'action']);
  const drifts = new Map<string, number>();
  store.subscribe((event) => {
    if (event.type === 'removed') drifts.delete(appKey(event.app));
    if (event.type !== 'app') return;
    const { record, previous } = event;
    const { cluster } = record.outcome;
    if (record.lastApplied !== previous?.lastApplied) {
      for (const { action } of record.lastApplied?.changes ?? []) changes.inc({ cluster, action });
    }
    const key = appKey(record.outcome);
    if (record.led && event.drift.length > 0) drifts.set(key, (drifts.get(key) ?? 0) + event.drift.length);
  });

  const passes = new Histogram({
    name: 'trueup_pass_duration_seconds',
    help: 'Passes, by what started them.',
    labelNames: ['trigger'],
    buckets: [0.01, 0.05, 0.25, 1, 5, 30, 120, 600],
    registers,
  });
  const fetches = counter('trueup_fetches_total', 'Fetches from git.', ['source', 'result']);
  const webhooks = counter('trueup_webhooks_total', 'Webhook requests, by the status of the answer.', ['status']);
  const notifications = counter('trueup_notifications_total', 'Notifications sent or given up.', ['result']);
  const reloads = counter('trueup_config_reloads_total', 'Reloads of the config.', ['result']);
  const result = (ok: boolean): string => (ok ? 'ok' : 'failed');

  return {
    route: {
      method: 'GET',
      path: '/metrics',
      access: 'metrics',
      async handle({ response, url }) {
        const isShown = APP_FILTERS.get(url.searchParams.get('apps') ?? 'all');
        if (!isShown) return sendText(response, 400, `apps must be one of ${[...APP_FILTERS.keys()].join(', ')}`);
        const text = `${await registry.metrics()}\n${await appMetrics(led().filter(isShown), drifts).metrics()}`;
        response.writeHead(200, { 'content-type': registry.contentType }).end(text);
      },
    },
    passEnded: (trigger, seconds) => passes.observe({ trigger }, seconds),
    fetched: (source, ok) => fetches.inc({ source, result: result(ok) }),
    webhook: (status) => webhooks.inc({ status }),
    notified: (ok) => notifications.inc({ result: result(ok) }),
    reloaded: (ok) => reloads.inc({ result: result(ok) }),
  };
}
