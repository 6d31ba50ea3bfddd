import * as z from 'zod/mini';
import { type AppFilter, filterKeys, resolveFilter } from './daemon-windows.js';
import { defaulted, matching, onDisk, optional, required, table, text } from './fields.js';

const TOPICS = ['failure', 'recovery', 'drift', 'approval'] as const;
const API_URLS = { github: 'https://api.github.com', gitlab: 'https://gitlab.com/api/v4' };

export type Topic = (typeof TOPICS)[number];

export interface NotificationSettings extends AppFilter {
  /** Exactly one of these two is set. */
  url?: string;
  urlFile?: string;
  format: 'generic' | 'slack';
  on: Topic[];
}

export interface CommitStatusSettings {
  source: string;
  provider: keyof typeof API_URLS;
  repository: string;
  apiUrl: string;
  tokenFile: string;
  targetUrl?: string;
}

const webAddress = matching(/^https?:\/\/[^\s/@]+(\/\S*)?$/, 'an http or https address with no credentials in it');

export const notificationSchema = table({
  url: optional(webAddress, 'Where to post.'),
  url_file: optional(text, 'A file that holds the address, in place of `url`, for one that is a secret.'),
  format: defaulted(z.enum(['generic', 'slack']), 'generic', 'The shape of the body.'),
  on: defaulted(z.array(z.enum(TOPICS)), [...TOPICS], 'What to tell of.'),
  ...filterKeys,
}).check(z.refine((target) => !target.url !== !target.url_file, 'needs either url or url_file'));

export const commitStatusSchema = table({
  source: required(z.string(), 'The source whose commits get a status.'),
  provider: required(z.enum(['github', 'gitlab']), 'Whose API to speak.'),
  repository: required(matching(/^[\w.-]+(\/[\w.-]+)+$/, 'a path such as "owner/name"'), 'The path of the repository.'),
  token_file: required(z.string(), 'A token that may write commit statuses; read at each use.'),
  api_url: optional(webAddress, "The root of the API. Default: the provider's public one."),
  target_url: optional(webAddress, "Where people reach the daemon's page, for the status to link to."),
});

export function resolveNotification(target: z.output<typeof notificationSchema>, folder: string): NotificationSettings {
  const { url, format, on } = target;
  return { ...resolveFilter(target), url, urlFile: onDisk(folder, target.url_file), format, on };
}

export function resolveCommitStatus(target: z.output<typeof commitStatusSchema>, folder: string): CommitStatusSettings {
  const { source, provider, repository } = target;
  return {
    source,
    provider,
    repository,
    apiUrl: target.api_url ?? API_URLS[provider],
    tokenFile: onDisk(folder, target.token_file),
    targetUrl: target.target_url,
  };
}
