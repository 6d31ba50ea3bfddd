import { expect } from 'vitest';
import { createSite, eventually, eventuallyPasses, writeFiles } from '../support/index.js';

const SECRET = 'a-webhook-secret';
export const EVERY_SECOND = '* * * * * *';
export const NEVER = '0 0 29 2 *';

/** A site whose daemon has a webhook and, unless the test sets one, no tick to hide behind. */
export async function daemonSite({ daemon = {}, ...options } = {}) {
  const site = await createSite(options);
  writeFiles(site.dir, { secret: SECRET });
  site.configure({
    daemon: { schedule: NEVER, webhook_secret_file: 'secret', listen: '127.0.0.1:0', ...daemon },
  });
  return Object.assign(site, {
    /** Waits until a ConfigMap's `key` has this value. */
    untilValue: (name: string, key: string) =>
      eventuallyPasses(async () => expect((await site.get('ConfigMap', name))?.data).toEqual({ key })),
    edit: (name: string, key: string, manager?: string) =>
      site.cluster.patch('ConfigMap', name, site.namespace, { data: { key } }, { manager }),
    lease: (shard = 0) => site.cluster.get('Lease', `trueup-${site.name}-${shard}`, site.stateNamespace),
  });
}

export async function runDaemon(site, args: string[] = [], options = {}) {
  const process = site.start(['daemon', ...args], options);
  const { url } = await process.waitForLog('listening');
  const report = async () => (await fetch(`${url}/api/v1/apps`)).json();
  const passes = (trigger?: string) =>
    process.logs().filter((line) => line.msg === 'pass ended' && (!trigger || line.trigger === trigger));
  const explained = (waiting: Promise<unknown>) =>
    waiting.catch((error) => Promise.reject(Object.assign(error, { message: `${error.message}\n${process.said()}` })));
  return {
    ...process,
    url,
    report,
    passes,
    status: async (path: string) => (await fetch(url + path)).status,
    metrics: async () => (await fetch(`${url}/metrics`)).text(),
    complaints: () => process.logs().filter(({ level }) => level === 'warn' || level === 'error'),
    push: async () => (await fetch(`${url}/webhook`, { method: 'POST', headers: { 'x-gitlab-token': SECRET } })).status,
    /** Waits until the API shows an app like this; the name is `shop` unless given. */
    until: (fields: object) =>
      explained(
        eventually(async () => {
          const { name = 'shop', cluster } = fields;
          const app = (await report()).apps.find((app) => app.name === name && (!cluster || app.cluster === cluster));
          expect(app).toMatchObject(fields);
          return app;
        }),
      ),
    /** Waits for so many more passes. */
    async afterPasses(count: number, trigger?: string) {
      const wanted = passes(trigger).length + count;
      await explained(eventually(() => passes(trigger).length >= wanted));
    },
  };
}

export const isLease = ({ objectRef }) => objectRef?.resource === 'leases';
const isProbe = ({ userAgent }) => userAgent.includes('cluster-probe');

/** Waits for a round of passes with no request but for the Lease, or the probe in its place. What follows a sync, such as its Event, may come late. */
export function untilQuiet(site, round: () => Promise<unknown>) {
  return eventuallyPasses(async () => {
    const events = site.record();
    await round();
    expect(events().flatMap((event) => (isLease(event) || isProbe(event) ? [] : event.requestURI))).toEqual([]);
  });
}
