// Whose login a request carries: one that a file supplies, that of its [[remotes]] entry, or one that Helm or Docker stored.
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { addressName, covers, parseRemoteAddress, type RemoteAddress } from '../../config/address.js';
import { registerSecret } from '../../log/secrets.js';
import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import { at, entriesOf, type Json, listAt, objectAt, stringAt } from '../../model/json.js';
import { once } from '../../model/memo.js';
import { messageOf } from '../../model/problem.js';
import { type Credentials, FetchError } from '../fetcher.js';
import { sha256 } from '../mount.js';
import type { Route } from './gate.js';

export interface Secrets extends Credentials {
  /** What `docker login` stores for some registries in place of a password. */
  refreshToken?: string;
}

export interface Login {
  /** Part of each cache key, so that the cache gives nobody what only another's login could fetch. */
  id: string;
  /** It goes only to its entry's prefix. Any other login goes to its whole host, as with Helm. */
  fromEntry?: boolean;
  read(): Promise<Secrets>;
}

export const ANONYMOUS: Login = { id: '', read: async () => ({}) };

const HELPER_TIMEOUT_MS = 30_000;

export async function readText(what: string, file: string): Promise<string> {
  try {
    return decodeText(await readFile(file), file);
  } catch (error) {
    throw new FetchError('remote-login', `cannot read ${what}: ${messageOf(error)}`);
  }
}

function loginOf(id: string, read: () => Promise<Secrets>): Login {
  const registered = async (): Promise<Secrets> => {
    const secrets = await read();
    const { username = '', password, bearerToken, refreshToken } = secrets;
    for (const secret of [password, password && `${username}:${password}`, bearerToken, refreshToken]) {
      if (secret) registerSecret(secret);
    }
    return secrets;
  };
  return { id, read: once(registered) };
}

export function entryLogin({ remote: { prefix, username, passwordFile } }: Route): Login | undefined {
  if (!passwordFile) return undefined;
  const read = async (): Promise<Secrets> => {
    const password = (await readText('password_file', passwordFile)).trim();
    if (password && !/\p{Cc}/u.test(password)) return { username: username ?? 'x-access-token', password };
    throw new FetchError('remote-login', `password_file ${passwordFile} must hold the password alone, on one line`);
  };
  return { ...loginOf(`entry ${addressName(prefix)}`, read), fromEntry: true };
}

/** A parser's message could quote a password. */
async function documentOf(text: string, what: string): Promise<Json | undefined> {
  const parsed = await parseDocuments(text, what).catch(() => {
    throw new FetchError('remote-login', `${what} is not valid JSON or YAML`);
  });
  return parsed.documents[0]?.value;
}

/** Docker Hub goes by three names. */
function registryName(key: string): string {
  const host = key.replace(/^\w+:\/\/|\/.*/g, '').toLowerCase();
  return /^((index|registry-1)\.)?docker\.io$/.test(host) ? 'docker.io' : host;
}

function dockerEntry(config: Json | undefined, section: string, host: string): [string, Json] | undefined {
  return entriesOf(objectAt(config, section)).find(([key]) => registryName(key) === registryName(host));
}

function dockerAuth(config: Json | undefined, host: string): Secrets | undefined {
  const [, entry] = dockerEntry(config, 'auths', host) ?? [];
  const pair = /^(.*?):(.*)$/s.exec(Buffer.from(stringAt(entry, 'auth') ?? '', 'base64').toString());
  const secrets = {
    username: pair?.[1] ?? stringAt(entry, 'username'),
    password: pair?.[2] ?? stringAt(entry, 'password'),
    refreshToken: stringAt(entry, 'identitytoken'),
    bearerToken: stringAt(entry, 'registrytoken'),
  };
  return Object.values(secrets).some(Boolean) ? secrets : undefined;
}

/** A helper that has no login, or is not installed, leaves the request anonymous: public charts need none. */
function askHelper(helper: string, server: string): Promise<Secrets> {
  return new Promise((resolve) => {
    const child = execFile(`docker-credential-${helper}`, ['get'], { timeout: HELPER_TIMEOUT_MS }, (error, stdout) => {
      const secretsIn = (answer: Json | undefined): Secrets => {
        const [username, password] = [stringAt(answer, 'Username'), stringAt(answer, 'Secret')];
        return username === '<token>' ? { refreshToken: password } : { username, password };
      };
      resolve(error ? {} : documentOf(stdout, `the answer of docker-credential-${helper}`).then(secretsIn));
    });
    child.stdin?.on('error', () => {}).end(server);
  });
}

/** What `helm repo add`, `helm registry login` and `docker login` stored. One pass reads each file once. */
export class StoredLogins {
  private readonly helmHome: string;

  constructor(private readonly env: NodeJS.ProcessEnv = process.env) {
    const own = join(homedir(), process.platform === 'darwin' ? 'Library/Preferences' : '.config');
    this.helmHome = env.HELM_CONFIG_HOME || join(env.XDG_CONFIG_HOME || own, 'helm');
  }

  private static async read(file: string): Promise<Json | undefined> {
    const bytes = await readFile(file).catch(() => undefined);
    return bytes && documentOf(decodeText(bytes, file), file);
  }

  private readonly repositories = once(async (): Promise<Json[]> => {
    const file = this.env.HELM_REPOSITORY_CONFIG || join(this.helmHome, 'repositories.yaml');
    return listAt(await StoredLogins.read(file), 'repositories');
  });

  private readonly registries = once((): Promise<(Json | undefined)[]> => {
    const helm = this.env.HELM_REGISTRY_CONFIG || join(this.helmHome, 'registry/config.json');
    const docker = join(this.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');
    return Promise.all([helm, docker].map(StoredLogins.read));
  });

  /** The address that `helm repo add` gave this name. */
  async repositoryNamed(name: string): Promise<string | undefined> {
    const entry = (await this.repositories()).find((each) => stringAt(each, 'name') === name);
    return stringAt(entry, 'url');
  }

  async forRepository(address: RemoteAddress): Promise<Login | undefined> {
    const entry = (await this.repositories()).find((each) => {
      const stored = parseRemoteAddress(stringAt(each, 'url') ?? '');
      const hasLogin = ['password', 'caFile', 'certFile'].some((key) => at(each, key));
      return stored && hasLogin && covers(stored, address) && covers(address, stored);
    });
    if (!entry) return undefined;
    const pem = async (key: string): Promise<string | undefined> => {
      const file = stringAt(entry, key);
      return file ? readText(`the ${key} that helm repo add stored`, file) : undefined;
    };
    return loginOf('stored', async () => ({
      username: stringAt(entry, 'username'),
      password: stringAt(entry, 'password'),
      passCredentials: at(entry, 'pass_credentials_all') === true,
      ca: await pem('caFile'),
      cert: await pem('certFile'),
      key: await pem('keyFile'),
    }));
  }

  async forRegistry({ host }: RemoteAddress): Promise<Login | undefined> {
    for (const config of await this.registries()) {
      const auth = dockerAuth(config, host);
      if (auth) return loginOf('stored', async () => auth);
      const [server, own] = dockerEntry(config, 'credHelpers', host) ?? dockerEntry(config, 'auths', host) ?? [];
      const helper = typeof own === 'string' ? own : stringAt(config, 'credsStore');
      if (server && helper) return loginOf('stored', () => askHelper(helper, server));
    }
    return undefined;
  }
}

/** A file's login is for the address that it names, so a mirror never gets it. */
export function suppliedLogin(route: Route, credentials: Credentials | undefined): Login | undefined {
  const { username, password, scheme, host } = route.asked;
  const supplied = { ...(scheme !== 'ssh' && (username || password) && { username, password }), ...credentials };
  if (route.remote.mirror || !Object.values(supplied).some(Boolean)) return undefined;
  return loginOf(`supplied ${sha256(JSON.stringify(supplied))}`, async () => {
    const { dockerConfig } = supplied;
    return { ...supplied, ...(dockerConfig && dockerAuth(await documentOf(dockerConfig, 'the Docker config'), host)) };
  });
}

export function authorizationOf({ username, password, bearerToken }: Secrets): string | undefined {
  if (bearerToken) return `Bearer ${bearerToken.trim()}`;
  return username || password
    ? `Basic ${Buffer.from(`${username ?? ''}:${password ?? ''}`).toString('base64')}`
    : undefined;
}
