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
import { mustRender, objectsOf } from '../objects.js';
import { counterpart } from './counterpart.js';
import { type Origin, originsOf } from './origins.js';
import { type Owner, ownersOf } from './owners.js';

interface BlameRequest {
  cluster: string;
  /** Helps to find the object, which need not be the app's. */
  app?: string;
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

/** What git says about the object, by paths of the live one. */
interface Provenance {
  origins: Map<string, Partial<Origin>>;
  wanted?: Resource;
  warnings: Problem[];
}

async function findLive(session: Session, { cluster, app, object }: BlameRequest): Promise<Resource> {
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

async function askGit(
  session: Session,
  { signal }: BlameRequest,
  app: AppRef,
  live: Resource,
  paths: Path[],
): Promise<Provenance> {
  const commit = live.metadata.annotations?.[MARK.revision] ?? '';
  const catalog = await openCatalog(session, { signal });
  const source = catalog.pick({ apps: [app.name], clusters: [app.cluster] })[0] as AppSource;
  const { group, kind, namespace, name } = identityOf(live);
  const namesakes = objectsOf(mustRender(await catalog.load(source, { ref: commit }))).filter(
    (each) => each.group === group && each.kind === kind && each.name === name,
  );
  const object = namesakes.find((each) => each.namespace === namespace) ?? namesakes[0];
  if (!object) throw new TrueupError('unknown-object', `commit ${commit} does not hold it`);
  const pairs = paths.flatMap((path) => {
    const there = counterpart(live, path, object.resource);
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

/** Without git, the marks still tell the object's last commit and its file. */
function fromMarks(live: Resource, paths: Path[], error: unknown): Provenance {
  const { [MARK.revision]: commit, [MARK.source]: file } = live.metadata.annotations ?? {};
  const message = `each field shows the object's last commit, not its own: ${messageOf(error)}`;
  return {
    origins: new Map(paths.map((path) => [toPointer(path), { commit, file }])),
    warnings: [{ code: 'no-git', message }],
  };
}

/** The live object as YAML, with secrets masked, and who set each line. */
export async function blame(session: Session, request: BlameRequest): Promise<Blame> {
  const live = await findLive(session, request);
  const object = identityOf(live);
  const { labels, annotations } = live.metadata;
  const name = labels?.[INSTANCE_LABEL] === session.settings.instance ? annotations?.[MARK.app] : undefined;
  const app = name === undefined ? undefined : { name, cluster: request.cluster };
  const member = app && (await readMembers(session, app)).find((each) => keyOf(each) === keyOf(object));
  const lines = toYamlLines(masked(withValue(live, ['metadata', 'managedFields'], undefined), member?.secretAt));
  const ours = (owners: Owner[]): boolean => owners.some(({ manager }) => manager === FIELD_MANAGER);
  const paths = lines
    .map(({ path }) => path)
    .filter((path) => childrenOf(at(live, ...path)).length === 0 && ours(ownersOf(live, path)));
  const { origins, wanted, warnings }: Provenance =
    app && member
      ? await askGit(session, request, app, live, paths).catch((error) => fromMarks(live, paths, error))
      : { origins: new Map(), warnings: [] };
  const wasEmpty = (manager: string, path: Path): boolean => {
    const there = manager === FIELD_MANAGER ? counterpart(live, path, wanted) : undefined;
    return there !== undefined && equal(at(wanted, ...there), {});
  };
  return {
    cluster: request.cluster,
    object,
    lines: lines.map(({ text, path }) => ({
      text,
      path: toPointer(path),
      owners: ownersOf(live, path, wasEmpty),
      origin: origins.get(toPointer(path)),
    })),
    warnings,
  };
}
