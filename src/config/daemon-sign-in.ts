import { isIP } from 'node:net';
import * as z from 'zod/mini';
import { isLoopback } from '../net/loopback.js';
import { type AppFilter, filterKeys, resolveFilter } from './daemon-windows.js';
import { durationOf, parseDuration } from './duration.js';
import { defaulted, duration, matching, onDisk, optional, required, table, text } from './fields.js';

export const ACTION_NAMES = ['sync', 'approve', 'suspend', 'resume', 'rollback', 'promote'] as const;
export type ActionName = (typeof ACTION_NAMES)[number];

export interface RightSettings extends AppFilter {
  groups: string[];
  role: 'viewer' | 'operator';
  logs: boolean;
}

export interface SignInSettings {
  issuer: string;
  clientId: string;
  clientSecretFile?: string;
  /** It ends in a slash. */
  url: string;
  sessionKeyFile: string;
  sessionMs: number;
  scopes: string[];
  groupsClaim: string;
  cluster?: string;
  scrapers: string[];
  rights: RightSettings[];
}

const LONGEST_SESSION_MS = parseDuration('7d');
const USER = /^([^<>\s][^<>\p{Cc}]*?)(?: <([^<>\s]+)>)?$/u;

function isSafeAddress(address: string): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, hostname, username, password } = new URL(address);
  const isEncrypted = protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname));
  return isEncrypted && !username && !password && !/[\s?#;]/.test(address);
}

function isNetwork(network: string): boolean {
  const [, address = '', bits = '0'] = /^([^/%]+)(?:\/(\d+))?$/.exec(network) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

const safeAddress = z
  .string()
  .check(z.refine(isSafeAddress, 'must be an https address with no credentials and no query; http is for loopback'));

const network = z.string().check(z.refine(isNetwork, 'must be an IP address or a network such as "10.0.0.0/8"'));

const rightSchema = table({
  groups: required(z.array(text).check(z.minLength(1, 'must not be empty')), "The provider's groups, by exact name."),
  role: required(z.enum(['viewer', 'operator']), 'A viewer sees the apps. An operator may also act on them.'),
  logs: defaulted(z.boolean(), false, "Whether they may read the logs of the apps' pods."),
  ...filterKeys,
});

export const signInSchema = table({
  issuer: required(safeAddress, "The OpenID provider's issuer."),
  client_id: required(text, "trueup's client at the provider."),
  client_secret_file: optional(text, "The client's secret; read at each use. Leave it out for a public client."),
  url: required(safeAddress, 'Where people reach the page. The redirect URI is this plus `/auth/callback`.'),
  session_key_file: required(text, 'At least 32 random characters, the same on every replica.'),
  session_length: defaulted(
    duration.check(z.refine((value) => (durationOf(value) ?? 0) <= LONGEST_SESSION_MS, 'must be at most "7d"')),
    '8h',
    'How long a session lasts.',
  ),
  scopes: defaulted(
    z.array(matching(/^\S+$/, 'one word')),
    ['profile', 'email', 'groups'],
    'Asked for beside `openid`.',
  ),
  groups_claim: defaulted(text, 'groups', "The claim that lists a person's groups."),
  cluster: optional(text, 'The cluster on which replicas tell each other of sign-outs. Default: the first.'),
  scrapers: required(z.array(network), 'The networks that may read `/metrics` without a token. It may be empty.'),
  rights: optional(z.array(rightSchema), 'What each group may do. Without a right, nobody can sign in.'),
});

export const localUser = matching(USER, 'a name, or "Name <email>"');

export function resolveLocalUser(user: string): { name: string; email: string } {
  const [, name = '', email = ''] = USER.exec(user) ?? [];
  return { name, email };
}

export function resolveSignIn(signIn: z.output<typeof signInSchema>, folder: string): SignInSettings {
  return {
    issuer: signIn.issuer,
    clientId: signIn.client_id,
    clientSecretFile: onDisk(folder, signIn.client_secret_file),
    url: new URL(signIn.url).href.replace(/\/*$/, '/'),
    sessionKeyFile: onDisk(folder, signIn.session_key_file),
    sessionMs: parseDuration(signIn.session_length),
    scopes: signIn.scopes,
    groupsClaim: signIn.groups_claim,
    cluster: signIn.cluster,
    scrapers: signIn.scrapers,
    rights: (signIn.rights ?? []).map((right) => ({ ...right, ...resolveFilter(right) })),
  };
}
