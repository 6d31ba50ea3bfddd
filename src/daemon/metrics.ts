import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { VERSION } from '../model/version.js';
import { rollbackPinIn } from '../sync/stages/rollback-pin.js';
import type { Route } from './http/route.js';
import type { AppRecord, AppStore } from './store.js';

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

/** App gauges are read from the store at each scrape, so an app that goes leaves no series behind. */
export function createMetrics(store: AppStore, watches: () => WatchCount[] = () => []): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers });
  const gauge = (name: string, help: string, labelNames: string[], samples: () => Sample[]): Gauge =>
    new Gauge({
      name,
      help,
      labelNames,
      registers,
      collect() {
        this.reset();
        for (const [labels, value] of samples()) this.labels(...labels).set(value);
      },
    });
  // A standby stays silent on apps, so that each is counted once.
  const appGauge = (name: string, help: string, labels: string[], sample: (record: AppRecord) => Sample): Gauge =>
    gauge(name, help, ['app', 'cluster', ...labels], () =>
      store
        .list()
        .filter((record) => record.led)
        .map((record) => {
          const [values, value] = sample(record);
          return [[record.outcome.name, record.outcome.cluster, ...values], value];
        }),
    );

  gauge('trueup_info', 'Always 1.', ['version', 'installation', 'shard', 'dry_run'], () => {
    const { instance, shard, dryRun } = store.info();
    return [[[VERSION, instance, `${shard.id}`, `${dryRun}`], 1]];
  });
  gauge('trueup_shards', 'How many shards there should be.', [], () => [[[], store.info().shard.count]]);
  gauge('trueup_leader', "1 when this process runs the cluster's passes.", ['cluster', 'shard'], () =>
    store.info().clusters.map(({ name, leading }) => [[name, `${store.info().shard.id}`], Number(leading)]),
  );
  gauge('trueup_errors', 'Errors that belong to no one app.', [], () => [[[], store.info().errors.length]]);
  gauge('trueup_watches', 'Metadata watches, by whether they work.', ['cluster', 'state'], () =>
    watches().flatMap(({ cluster, up, down }): Sample[] => [
      [[cluster, 'up'], up],
      [[cluster, 'down'], down],
    ]),
  );
  gauge('process_resident_memory_bytes', 'Resident memory.', [], () => [[[], process.memoryUsage.rss()]]);
  appGauge('trueup_app_state', '1 for the state that the app is in.', ['state'], ({ outcome }) => [[outcome.state], 1]);
  appGauge('trueup_app_health', "1 for the app's health.", ['health'], ({ outcome }) => [[outcome.health], 1]);
  appGauge('trueup_app_rolled_back', '1 while the daemon pins the app because a release failed.', [], ({ outcome }) => [
    [],
    rollbackPinIn(outcome.holds) ? 1 : 0,
  ]);
  appGauge('trueup_app_pending_changes', 'Changes that are planned and not made.', [], ({ outcome }) => [
    [],
    outcome.changes.filter((change) => !change.applied).length,
  ]);
  appGauge('trueup_app_checked_timestamp_seconds', "When the app's last pass ended.", [], ({ checkedAt }) => [
    [],
    Date.parse(checkedAt) / 1000,
  ]);

  const changes = counter('trueup_changes_total', 'Changes made.', ['cluster', 'action']);
  const drifts = counter('trueup_drift_total', 'Objects found drifted.', ['app', 'cluster']);
  store.subscribe((event) => {
    if (event.type === 'removed') drifts.remove(event.app.name, event.app.cluster);
    if (event.type !== 'app') return;
    const { record, previous } = event;
    const { name, cluster } = record.outcome;
    if (record.lastApplied !== previous?.lastApplied) {
      for (const { action } of record.lastApplied?.changes ?? []) changes.inc({ cluster, action });
    }
    if (record.led) drifts.inc({ app: name, cluster }, event.drift.length);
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
      access: 'open',
      async handle({ response }) {
        const text = await registry.metrics();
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
