import * as z from 'zod/mini';
import {
  type CommitStatusSettings,
  commitStatusSchema,
  type NotificationSettings,
  notificationSchema,
  resolveCommitStatus,
  resolveNotification,
} from './daemon-reports.js';
import {
  ACTION_NAMES,
  type ActionName,
  localUser,
  resolveLocalUser,
  resolveSignIn,
  type SignInSettings,
  signInSchema,
} from './daemon-sign-in.js';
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
  signIn?: SignInSettings;
  localUser?: { name: string; email: string };
  actions: ActionName[];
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
  sign_in: optional(signInSchema, 'Let people sign in to the page and the API with OpenID Connect.'),
  local_user: optional(localUser, 'Without sign-in: whoever is on loopback is this person, and has every right.'),
  actions: optional(
    z.array(z.enum(ACTION_NAMES)),
    'What operators may do from the page and the API. Default: nothing.',
  ),
}).check(
  z.refine((daemon) => !daemon.local_user || !(daemon.sign_in || daemon.api_token_file), {
    path: ['local_user'],
    message: 'is for loopback with no sign_in and no api_token_file',
  }),
  z.refine((daemon) => !daemon.actions?.length || !!(daemon.sign_in || daemon.local_user), {
    path: ['actions'],
    message: 'need a person to act as: add [daemon.sign_in], or local_user on your own machine',
  }),
);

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
    signIn: daemon.sign_in && resolveSignIn(daemon.sign_in, folder),
    localUser: daemon.local_user === undefined ? undefined : resolveLocalUser(daemon.local_user),
    actions: daemon.actions ?? [],
  };
}
