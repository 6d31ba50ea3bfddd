import * as z from 'zod/mini';
import { cron, defaulted, integer, matching, onDisk, optional, table, text, timezone } from './fields.js';

export interface DaemonSettings {
  schedule: string;
  timezone: string;
  listen: { host: string; port: number };
  leaderElection: boolean;
  leaseSeconds: number;
  apiTokenFile?: string;
  webhookSecretFile?: string;
}

function portOf(address: string): number {
  return Number(address.slice(address.lastIndexOf(':') + 1));
}

const address = matching(/^([\w.-]+|\[[\da-fA-F:.]+\]):\d+$/, 'a host and port such as "127.0.0.1:9090"').check(
  z.refine((value) => !(portOf(value) > 65535), 'has a port above 65535'),
);

export const daemonSchema = table({
  schedule: defaulted(cron, '*/5 * * * *', 'When to run a pass; five or six cron fields.'),
  timezone: defaulted(timezone, 'UTC', 'The time zone of every schedule.'),
  listen: defaulted(address, '127.0.0.1:9090', 'The address of the probes, metrics, API, webhook and page.'),
  leader_election: defaulted(z.boolean(), true, 'Write only while holding a Lease.'),
  lease_seconds: defaulted(integer(1, 3600), 15, 'How long a standby waits for a silent leader.'),
  api_token_file: optional(text, 'Off loopback, the API and the page are served only with this token.'),
  webhook_secret_file: optional(text, 'The secret of push webhooks. Without it there is no webhook.'),
});

export function resolveDaemon(daemon: z.output<typeof daemonSchema>, folder: string): DaemonSettings {
  return {
    schedule: daemon.schedule,
    timezone: daemon.timezone,
    listen: { host: daemon.listen.replace(/^\[|\]?:\d+$/g, ''), port: portOf(daemon.listen) },
    leaderElection: daemon.leader_election,
    leaseSeconds: daemon.lease_seconds,
    apiTokenFile: onDisk(folder, daemon.api_token_file),
    webhookSecretFile: onDisk(folder, daemon.webhook_secret_file),
  };
}
