import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ConflictBackoff } from '../../src/daemon/drift/conflict-backoff.js';
import { admitByToken } from '../../src/daemon/http/guard.js';
import { startServer } from '../../src/daemon/http/server.js';
import { READER } from '../../src/daemon/http/viewer.js';
import { createMetrics } from '../../src/daemon/metrics.js';
import { subscribeToNotifications } from '../../src/daemon/reports/notifications.js';
import { createNotifier } from '../../src/daemon/reports/notifier.js';
import { fleetStatus } from '../../src/daemon/status.js';
import { silentLogger as log } from '../../src/log/logger.js';
import { registerSecret } from '../../src/log/secrets.js';
import { drift, emptyStore, outcome, receiver } from './outcomes.js';

const led = { led: true };
const failed = (message: string, fields = {}) =>
  outcome({ ok: false, state: 'failed', errors: [{ code: 'rejected', message }], ...fields });

function following() {
  const [store, reported] = [emptyStore(), []];
  subscribeToNotifications(store, ({ topic, message }) => reported.push(`${topic}: ${message}`));
  return { store, reported };
}

describe('what is reported', () => {
  it('tells of a failure once, and of recovery only when the app is in sync again', () => {
    const { store, reported } = following();
    const passes = [outcome(), failed('no'), failed('still no'), outcome({ state: 'blocked' }), outcome(), outcome()];
    for (const pass of passes) store.record(pass, led);
    expect(reported).toEqual(['failure: no', 'recovery: recovered at aaaaaaa']);
  });

  it('tells of drift that stays once, and of each repair', () => {
    const { store, reported } = following();
    for (const applied of [undefined, undefined, true, true])
      store.record(outcome({ changes: [drift({ applied })] }), led);
    expect(reported.map((line) => line.replace('drift: Deployment shop/web was changed by scaler, and ', ''))).toEqual([
      'is not repaired',
      'is repaired',
      'is repaired',
    ]);
  });

  it('comes from the leader alone, and holds no secret', () => {
    const { store, reported } = following();
    registerSecret('correct-horse');
    store.record(failed('seen by a standby'), { led: false });
    store.record(failed('refused correct-horse'), led);
    expect(reported).toEqual(['failure: refused ***']);
  });

  it('covers a source that cannot be fetched', () => {
    const { store, reported } = following();
    for (const why of ['timeout', 'timeout again']) {
      store.setInfo({ errors: [{ code: 'git', message: `cannot fetch source main: ${why}` }] });
    }
    store.setInfo({ errors: [] });
    expect(reported.map((line) => line.split(':')[0])).toEqual(['failure', 'recovery']);
  });

  it('tells errors apart by their subject, whatever their words, and keeps the subject out of the API', () => {
    const { store, reported } = following();
    const [a, b] = ['a', 'b'].map((name) => ({ code: 'git', message: 'no answer', subject: `source ${name}` }));
    for (const errors of [[a], [a, b], [{ ...a, message: 'reworded' }, b]]) store.setInfo({ errors });
    expect(reported).toEqual(['failure: no answer', 'failure: no answer']);
    expect(fleetStatus(store, READER).errors[1]).toEqual({
      code: 'git',
      message: 'no answer',
      since: expect.any(String),
    });
  });
});

describe('notifications', () => {
  async function notified(target, outcomes, refusals = []) {
    const [store, results] = [emptyStore(), []];
    const { url, bodies } = await receiver(refusals);
    const settings = { url, format: 'generic', on: ['failure', 'drift'], apps: ['*'], clusters: ['*'], ...target };
    const notifier = createNotifier(settings, {
      instance: 'default',
      dryRun: false,
      log,
      onResult: (ok) => results.push(ok),
    });
    subscribeToNotifications(store, notifier.notify);
    for (const each of outcomes) store.record(each, led);
    await notifier.flush();
    return { bodies, results };
  }

  it('go only for the chosen topics and apps, and are sent again after a passing fault', async () => {
    const outcomes = [
      failed('no'),
      outcome({ changes: [drift({ applied: true })] }),
      outcome({ name: 'blog', changes: [drift()] }),
    ];
    const { bodies } = await notified({ on: ['drift'], apps: ['sh*'] }, outcomes, [503]);
    const event = {
      type: 'drift',
      app: 'shop',
      cluster: 'prod',
      managers: ['scaler'],
      repaired: true,
      object: { name: 'web' },
    };
    expect(bodies).toMatchObject([{ version: 1, instance: 'default', events: [event] }]);
  });

  it('are given up when the receiver refuses them', async () => {
    expect(await notified({}, [failed('no')], [400])).toEqual({ bodies: [], results: [false] });
  });

  it('make one Slack message of many failures, in which text cannot become a mention', async () => {
    const outcomes = Array.from({ length: 300 }, (_, i) => failed('<!channel>\n& co', { name: `app-${i}` }));
    const { bodies } = await notified({ format: 'slack' }, outcomes);
    const lines = bodies.flatMap(({ text }) => text.split('\n'));
    expect([lines[0], lines.at(-1), lines.length]).toEqual([
      'trueup failure: app-0 on prod: &lt;!channel&gt; &amp; co',
      'and 280 more',
      21,
    ]);
  });
});

describe('metrics', () => {
  async function scraper(store) {
    const server = await startServer({
      host: '127.0.0.1',
      port: 0,
      routes: [createMetrics(store).route],
      gate: admitByToken,
      log,
    });
    onTestFinished(server.close);
    return async () => (await fetch(`${server.url}/metrics`)).text();
  }

  it('say why apps are left out', async () => {
    const store = emptyStore();
    const scrape = await scraper(store);
    const lacking = async () => (await scrape()).match(/(?<=^trueup_lacks\{code=")\w+(?="\} 1$)/gm);
    expect(await lacking()).toBeNull();
    store.setInfo({ shard: { id: 0, count: 2 } });
    store.record(outcome(), { led: false });
    expect(await lacking()).toEqual(['shard', 'starting']);
  });

  it('follow an app, and forget it when it goes', async () => {
    const store = emptyStore();
    const scrape = await scraper(store);
    store.record(failed('no'), led);
    store.record(outcome({ changes: [drift({ applied: true })] }), led);
    expect((await scrape()).match(/^trueup_(app_state|drift|changes).*/gm)).toEqual([
      'trueup_changes_total{cluster="prod",action="update"} 1',
      'trueup_app_state{app="shop",cluster="prod",state="synced"} 1',
      'trueup_drift_total{app="shop",cluster="prod"} 1',
    ]);
    store.remove(outcome());
    expect(await scrape()).not.toContain('shop');
  });

  it('are all in the manual, and include all that the example alerts use', async () => {
    const served = (await (await scraper(emptyStore()))()).match(/(?<=# TYPE )\w+/g);
    const manual = readFileSync('docs/daemon.md', 'utf8');
    expect(served.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
    expect(served).toEqual(expect.arrayContaining(readFileSync('config/alerts.yaml', 'utf8').match(/trueup_\w+/g)));
  });
});

describe('a fight', () => {
  const KEY = 'apps/Deployment/shop/web';

  function after(times: number[], fields = {}) {
    const conflicts = new ConflictBackoff();
    for (const time of times) conflicts.recordRepairs([drift({ applied: true, ...fields })], time);
    return conflicts;
  }

  it('begins with the fifth repair in a row, names the rival, and ends when a repair lasts', () => {
    expect(after([1, 2, 3, 4]).defers(KEY, 5)).toBe(false);
    const conflicts = after([1, 2, 3, 4, 5]);
    expect(conflicts.warnings()).toMatchObject([
      { code: 'fight', message: expect.stringContaining('scaler keeps changing') },
    ]);
    expect([conflicts.defers(KEY, 6), conflicts.defers('another', 6), conflicts.defers(KEY, 6000)]).toEqual([
      true,
      false,
      false,
    ]);
    expect([conflicts.expire(20_000), conflicts.expire(40_000), conflicts.warnings()]).toEqual([false, true, []]);
  });

  it('is never with kubectl, nor made of repairs far apart', () => {
    expect(after([1, 2, 3, 4, 5, 6], { driftedBy: ['kubectl-edit'] }).warnings()).toEqual([]);
    expect(after([1, 2, 3, 4, 5, 6].map((minute) => minute * 60_000)).warnings()).toEqual([]);
  });
});
