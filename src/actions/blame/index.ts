import { redactedFor } from '../../log/secrets.js';
import { toYamlLines } from '../../manifest/print.js';
import type { AppRef, AppSource } from '../../model/app.js';
import { at, equal, type Path, toPointer } from '../../model/json.js';
import { FIELD_MANAGER, INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { childrenOf, withValue } from '../../model/paths.js';
import { messageOf, type Problem, TrueupError } from '../../model/problem.js';
import { describe, type Identity, identityOf, keyOf, type Resource } from '../../model/resource.js';
import { didYouMean } from '../../model/suggest.js';
import { masked } from '../../reconcile/index.js';
import { openCatalog } from '../../sync/catalog.js';
import type { Session } from '../../sync/session.js';
import { readMembers } from '../../sync/status.js';
import { matchObject, type ObjectName } from '../object-name.js';
import { objectsOf, requireRendered } from '../repository/objects.js';
import { clustersIn, locateApp, onlyCluster } from '../scope.js';
import { matchingPath, type Origin, originsOf } from './origins.js';
import { type Owner, ownersOf } from './owners.js';

interface BlameRequest {
  /** Helps to find the object's cluster and namespace. The object need not belong to it. */
  app?: string;
  clusters: string[];
  object: ObjectName;
  signal?: AbortSignal;
}

export interface BlamedLine {
  text: string;
  /** A JSON pointer. */
  path: string;
  owners: Owner[];
  /** For a field that trueup set. */
  origin?: Partial<Origin>;
}

interface Blame {
  cluster: string;
  object: Identity;
  lines: BlamedLine[];
  warnings: Problem[];
}

/** The commit and file behind each field, by JSON pointer into the live object. */
interface FieldOrigins {
  origins: Map<string, Partial<Origin>>;
  wanted?: Resource;
  warnings: Problem[];
}

/** The live object as YAML, with secrets masked, and who set each line. */
export async function blame(session: Session, request: BlameRequest): Promise<Blame> {
  const cluster = await findCluster(session, request);
  const live = await findLive(session, cluster, request);
  const object = identityOf(live);
  const { labels, annotations } = live.metadata;
  const name = labels?.[INSTANCE_LABEL] === session.settings.instance ? annotations?.[MARK.app] : undefined;
  const app = name === undefined ? undefined : { name, cluster };
  const member = app && (await readMembers(session, app)).find((each) => keyOf(each) === keyOf(object));
  const lines = toYamlLines(masked(withValue(live, ['metadata', 'managedFields'], undefined), member?.secretAt));
  const ours = (owners: Owner[]): boolean => owners.some(({ manager }) => manager === FIELD_MANAGER);
  const paths = lines
    .map(({ path }) => path)
    .filter((path) => childrenOf(at(live, ...path)).length === 0 && ours(ownersOf(live, path)));
  const { origins, wanted, warnings }: FieldOrigins =
    app && member
      ? await originsFromGit(session, request, app, live, paths).catch((error) =>
          originsFromAnnotations(live, paths, error),
        )
      : { origins: new Map(), warnings: [] };
  const wasEmpty = (manager: string, path: Path): boolean => {
    const there = manager === FIELD_MANAGER ? matchingPath(live, path, wanted) : undefined;
    return there !== undefined && equal(at(wanted, ...there), {});
  };
  const found = {
    cluster,
    object,
    lines: lines.map(({ text, path }) => ({
      text,
      path: toPointer(path),
      owners: ownersOf(live, path, wasEmpty),
      origin: origins.get(toPointer(path)),
    })),
    warnings,
  };
  return redactedFor(name ?? '', found);
}

async function findCluster(session: Session, { app, clusters }: BlameRequest): Promise<string> {
  if (app === undefined) return onlyCluster(await clustersIn(session, clusters));
  return onlyCluster((await locateApp(session, { app, clusters, all: true })).map(({ cluster }) => cluster));
}

async function findLive(session: Session, cluster: string, { app, object }: BlameRequest): Promise<Resource> {
  const client = await session.client(cluster);
  const type = (await client.discover()).lookup(object.kind);
  const members = app ? await readMembers(session, { name: app, cluster }) : [];
  const member = await matchObject(session, cluster, members, object);
  const configured = session.settings.apps.find(({ name }) => name === app)?.namespace;
  const usual = members.find((each) => each.namespace)?.namespace;
  const namespace =
    object.namespace ??
    member?.namespace ??
    (configured?.includes('${') ? usual : (configured ?? usual)) ??
    client.defaultNamespace;
  const live = await client.get({ type, namespace, name: object.name });
  if (live) return live;
  const hint = didYouMean(
    object.name,
    members
      .filter(({ kind }) => kind === type.kind)
      .map(({ name }) => name)
      .filter((name) => name !== object.name),
  );
  const missing = describe({ kind: type.kind, namespace: type.namespaced ? namespace : '', name: object.name });
  throw new TrueupError('not-found', `there is no ${missing} on ${cluster}${hint}`);
}

async function originsFromGit(
  session: Session,
  { signal }: BlameRequest,
  app: AppRef,
  live: Resource,
  paths: Path[],
): Promise<FieldOrigins> {
  const commit = live.metadata.annotations?.[MARK.revision] ?? '';
  const catalog = await openCatalog(session, { signal });
  const source = catalog.pick({ apps: [app.name], clusters: [app.cluster] })[0] as AppSource;
  const { group, kind, namespace, name } = identityOf(live);
  const sameName = objectsOf(requireRendered(await catalog.load(source, { ref: commit }))).filter(
    (each) => each.group === group && each.kind === kind && each.name === name,
  );
  const object = sameName.find((each) => each.namespace === namespace) ?? sameName[0];
  if (!object) throw new TrueupError('unknown-object', `commit ${commit} does not hold it`);
  const pairs = paths.flatMap((path) => {
    const there = matchingPath(live, path, object.resource);
    return there ? [{ path, there }] : [];
  });
  const found = await originsOf(
    { session, catalog, signal },
    { source, commit, object },
    pairs.map(({ there }) => there),
  );
  const origins = new Map(
    pairs.map(({ path, there }) => [toPointer(path), found.get(toPointer(there)) ?? { file: object.source }]),
  );
  return { origins, wanted: object.resource, warnings: [] };
}

/** When git cannot be read, trueup's annotations still give the object's last commit and its file. */
function originsFromAnnotations(live: Resource, paths: Path[], error: unknown): FieldOrigins {
  const { [MARK.revision]: commit, [MARK.source]: file } = live.metadata.annotations ?? {};
  const message = `each field shows the object's last commit, not its own: ${messageOf(error)}`;
  return {
    origins: new Map(paths.map((path) => [toPointer(path), { commit, file }])),
    warnings: [{ code: 'no-git', message }],
  };
}
