import { messageOf, TrueupError, UsageError } from '../model/problem.js';
import { describe, groupKind, type Identity } from '../model/resource.js';
import { didYouMean } from '../model/suggest.js';
import type { Session } from '../sync/session.js';

/** `KIND/NAME` and `--namespace`, as the user typed them. */
export interface ObjectName {
  kind: string;
  name: string;
  namespace?: string;
}

export function parseObjectName(text: string, namespace?: string): ObjectName {
  const [, kind, name] = /^([^/=]+)\/([^/]+)$/.exec(text) ?? [];
  if (kind && name) return { kind, name, namespace };
  throw new UsageError(
    'usage',
    `name the object as KIND/NAME, such as deploy/web, not "${text.replace(/=.*/s, '=...')}"`,
  );
}

export function formatObjectName({ kind, name }: Pick<Identity, 'kind' | 'name'>): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** The objects of a kind. Only a short name such as `deploy` needs the cluster, so a full name works before its CRD is installed. */
async function ofKind<T extends Identity>(
  session: Session,
  cluster: string,
  objects: T[],
  spelling: string,
): Promise<T[]> {
  const [word, ...suffix] = spelling.toLowerCase().split('.');
  const plain = objects.filter(
    ({ kind, group }) =>
      [kind.toLowerCase(), `${kind.toLowerCase()}s`].includes(word ?? '') && [group, ''].includes(suffix.join('.')),
  );
  if (plain.length > 0) return plain;
  const hint = didYouMean(
    spelling,
    objects.map(({ kind }) => kind.toLowerCase()),
  );
  const discovery = await session
    .client(cluster)
    .then((client) => client.discover())
    .catch((error) => {
      throw new TrueupError(
        'unknown-kind',
        `cannot ask the cluster what "${spelling}" stands for${hint}: ${messageOf(error)}`,
      );
    });
  const type = discovery.lookup(spelling);
  return objects.filter(({ group, kind }) => group === type.group && kind === type.kind);
}

/** The one of an app's objects that a name means, or undefined. */
export async function matchObject<T extends Identity>(
  session: Session,
  cluster: string,
  objects: T[],
  wanted: ObjectName,
): Promise<T | undefined> {
  const matches = (await ofKind(session, cluster, objects, wanted.kind)).filter(
    ({ name, namespace }) => name === wanted.name && [namespace, undefined].includes(namespace ? wanted.namespace : ''),
  );
  if (matches.length < 2) return matches[0];
  const choices = matches.map((match) => describe({ ...match, kind: groupKind(match) })).join(' or ');
  throw new UsageError(
    'ambiguous-object',
    `${wanted.kind}/${wanted.name} could be ${choices}: add --namespace, or the kind's group`,
  );
}

export async function findObject<T extends Identity>(
  session: Session,
  app: { name: string; cluster: string },
  objects: T[],
  wanted: ObjectName,
): Promise<T> {
  const match = await matchObject(session, app.cluster, objects, wanted);
  if (match) return match;
  const typed = `${wanted.kind}/${wanted.name}`;
  const sameName = objects.find(({ name }) => name === wanted.name);
  const sameKind = await ofKind(session, app.cluster, objects, wanted.kind);
  const near = sameKind.filter(({ name }) => name !== wanted.name).map(({ name }) => `${wanted.kind}/${name}`);
  const hint = didYouMean(typed, near) || (sameName ? ` (did you mean ${describe(sameName)}?)` : '');
  const where = wanted.namespace ? ` in namespace ${wanted.namespace}` : '';
  throw new UsageError('unknown-object', `app ${app.name} has no ${typed}${where}${hint}`);
}
