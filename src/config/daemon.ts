import * as z from 'zod/mini';
import {
  type CommitStatusSettings,
  commitStatusSchema,
  type NotificationSettings,
  notificationSchema,
  resolveCommitStatus,
  resolveNotification,
} from './daemon-reports.js';
import { type PeriodSettings, periodSchema, resolvePeriod } from './daemon-windows.js';
import { cron, defaulted, integer, matching, onDisk, optional, table, text, timezone } from './fields.js';

export interface Address {
  host: string;
  port: number;
}

export interface DaemonSettings {
  schedule: string;
  timezone: string;
  listen: Address;
  leaderElection: boolean;
  leaseSeconds: number;
  apiTokenFile?: string;
  webhookSecretFile?: string;
  /** Each team's patterns of app names. */
  teams: Record<string, string[]>;
  windows: PeriodSettings[];
  freezes: PeriodSettings[];
  notifications: NotificationSettings[];
  commitStatuses: CommitStatusSettings[];
}

const ADDRESS = /^([\w.-]+|\[[\da-fA-F:.]+\]):\d+$/;
export const ADDRESS_HINT = 'a host and port such as "127.0.0.1:9090"';

function split(address: string): Address {
  return { host: address.replace(/^\[|\]?:\d+$/g, ''), port: Number(address.slice(address.lastIndexOf(':') + 1)) };
}

export function addressOf(text: string): Address | undefined {
  return ADDRESS.test(text) && split(text).port <= 65535 ? split(text) : undefined;
}

const address = matching(ADDRESS, ADDRESS_HINT).check(
  z.refine((value) => !(split(value).port > 65535), 'has a port above 65535'),
);

export const daemonSchema = table({
  schedule: defaulted(cron, '*/5 * * * *', 'When to run a pass; five or six cron fields.'),
  timezone: defaulted(timezone, 'UTC', 'The time zone of every schedule.'),
  listen: defaulted(address, '127.0.0.1:9090', 'The address of the probes, metrics, API, webhook and page.'),
  leader_election: defaulted(z.boolean(), true, 'Write only while holding a Lease.'),
  lease_seconds: defaulted(integer(1, 3600), 15, 'How long a standby waits for a silent leader.'),
  api_token_file: optional(text, 'Off loopback, the API and the page are served only with this token.'),
  webhook_secret_file: optional(text, 'The secret of push webhooks. Without it there is no webhook.'),
  teams: optional(z.record(text, z.array(text)), "Each team's apps, by which the page can group; `*` is a wildcard."),
  windows: optional(z.array(periodSchema), 'An app that has windows is synced only while one of them is open.'),
  freezes: optional(z.array(periodSchema), 'Times when the daemon only reports. A freeze beats a window.'),
  notifications: optional(z.array(notificationSchema), 'Webhooks to tell of failure, recovery and drift.'),
  commit_statuses: optional(z.array(commitStatusSchema), 'Where to post the state of each commit.'),
});

export function resolveDaemon(daemon: z.output<typeof daemonSchema>, folder: string): DaemonSettings {
  return {
    schedule: daemon.schedule,
    timezone: daemon.timezone,
    listen: split(daemon.listen),
    leaderElection: daemon.leader_election,
    leaseSeconds: daemon.lease_seconds,
    apiTokenFile: onDisk(folder, daemon.api_token_file),
    webhookSecretFile: onDisk(folder, daemon.webhook_secret_file),
    teams: daemon.teams ?? {},
    windows: (daemon.windows ?? []).map((period) => resolvePeriod(period, daemon.timezone)),
    freezes: (daemon.freezes ?? []).map((period) => resolvePeriod(period, daemon.timezone)),
    notifications: (daemon.notifications ?? []).map((target) => resolveNotification(target, folder)),
    commitStatuses: (daemon.commit_statuses ?? []).map((target) => resolveCommitStatus(target, folder)),
  };
}
