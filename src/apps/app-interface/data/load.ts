import { posix } from 'node:path';
import { type LineFinder, lineFinder } from '../../../manifest/parse.js';
import { onceUnlessFailed, remember } from '../../../model/memo.js';
import { type Problem, TrueupError } from '../../../model/problem.js';
import type { Tree, TreeEntry } from '../../../sources/tree.js';
import { duplicates, invalidateDuplicates } from './duplicates.js';
import { type Fault, type FilePosition, ifValid } from './fault.js';
import { type DataFile, dialectOf, readDataFiles } from './files.js';
import { type Folder, readFolder } from './links.js';
import { type Bot, type Cluster, FIELDS, type Namespace, OTHER_SCHEMA, SCHEMA, type User } from './schemas.js';
import { type Context, fill, flag } from './shapes.js';

/** An app-interface tree, with its references followed. Reading a field that is broken throws a Fault. */
export interface Data {
  /** Only those with a valid name and, for a namespace, a valid cluster. */
  clusters: Cluster[];
  namespaces: Namespace[];
  users: User[];
  bots: Bot[];
  /** Every file under `data/`, by its path from the repository's root. */
  files: Map<string, DataFile>;
  /** The files that may describe a namespace which is not among `namespaces`. */
  unreadableNamespaces: DataFile[];
  faults: Fault[];
  /** The file at a `$ref`. It may be broken. */
  referredTo(ref: string): DataFile | undefined;
  /** The `$ref` that leads to a file. */
  refTo(file: string): string;
  /** A file that a provider names. */
  resource(path: string): Promise<Buffer>;
  problemOf(fault: Fault): Promise<Problem>;
}

function under(folder: string, path: string): string {
  return posix.join(folder, posix.normalize(`/${path}`));
}

interface Linked {
  all<T>(schema: string): T[];
  faults: Fault[];
  /** The files in `resources/` that some provider names. */
  used: TreeEntry[];
}

function link(files: Map<string, DataFile>, referredTo: Data['referredTo'], resources: Folder, root: string): Linked {
  const documents = new Map([...files.keys()].map((path) => [path, {}]));
  const used = new Map<string, TreeEntry>();
  const context: Context = {
    faults: [...files.values()].flatMap(({ fault }) => fault ?? []),
    follow(ref, schema, place) {
      const file = referredTo(ref);
      if (!file) throw flag(context, place, `refers to ${ref}, which is not in data/`, 'dangling-ref');
      if (file.fault) throw file.fault;
      if (schema === OTHER_SCHEMA ? FIELDS.has(file.schema) : file.schema !== schema) {
        throw flag(context, place, `refers to ${ref}, whose $schema is ${file.schema} and not ${schema}`, 'wrong-ref');
      }
      return documents.get(file.path) as object;
    },
    resource(path, place) {
      const full = under(posix.join(root, 'resources'), path);
      const [entry, badLink] = [resources.files.get(full), resources.broken.get(full)];
      if (badLink) throw flag(context, place, `names ${path}: ${badLink.message}`, badLink.code);
      if (!entry) throw flag(context, place, `names ${path}, which is not in resources/`, 'dangling-ref');
      used.set(entry.path, entry);
      return entry.path;
    },
  };
  const bySchema = new Map<string, object[]>();
  for (const file of files.values()) {
    if (file.fault) continue;
    const document = documents.get(file.path) as object;
    fill(document, FIELDS.get(file.schema) ?? {}, file.raw, { file: file.path, path: [] }, context);
    remember(bySchema, file.schema, (): object[] => []).push(document);
  }
  return {
    all: <T>(schema: string): T[] => (bySchema.get(schema) ?? []) as T[],
    faults: context.faults,
    used: [...used.values()],
  };
}

function locator(files: Map<string, DataFile>): Data['problemOf'] {
  const finders = new Map<string, Promise<LineFinder>>();
  const lineAt = async ({ file, path }: FilePosition): Promise<number | undefined> => {
    const find = await remember(finders, file, () => lineFinder(files.get(file)?.text ?? '', dialectOf(file)));
    // A field that is missing is reported at what should hold it.
    for (let length = path.length; length > 0; length--) {
      const line = find(0, path.slice(0, length));
      if (line) return line;
    }
    return find(0, []);
  };
  return async ({ code, message, place }) => ({
    code,
    message,
    source: `${place.file}:${place.line ?? (await lineAt(place)) ?? 1}`,
  });
}

export async function loadData(tree: Tree, root: string): Promise<Data> {
  const folder = posix.join(root, 'data');
  const [data, resources] = await Promise.all([
    readFolder(tree, folder, root),
    readFolder(tree, posix.join(root, 'resources'), root),
  ]);
  const files = new Map((await readDataFiles(tree, data)).map((file) => [file.path, file]));
  if (files.size === 0) {
    throw new TrueupError('no-data', `${folder}/ holds no YAML or JSON file: check "path" under [app_interface]`);
  }
  const referredTo = (ref: string): DataFile | undefined => {
    const path = under(folder, ref);
    return files.get(data.files.get(path)?.path ?? path);
  };
  const { all, faults, used } = link(files, referredTo, resources, root);
  const [clusters, namespaces, users] = [
    all<Cluster>(SCHEMA.cluster),
    all<Namespace>(SCHEMA.namespace),
    all<User>(SCHEMA.user),
  ];
  const identify = ({ name, cluster }: Namespace): string => `the namespace "${name}" on "${cluster.name}"`;
  faults.push(
    ...invalidateDuplicates(clusters, ({ name }) => `the cluster "${name}"`),
    ...invalidateDuplicates(namespaces, identify),
  );
  for (const key of ['org_username', 'github_username'] as const) {
    faults.push(...duplicates(users, key, (user) => user[key] && `the ${key} "${user[key]}"`).values());
  }
  const known = namespaces.filter((namespace) => ifValid(() => identify(namespace)));
  const knownFiles = new Set(known.map(({ place }) => place.file));
  // One git process serves every app.
  const contents = onceUnlessFailed(
    async () => new Map((await tree.read(used)).map((bytes, i) => [used[i]?.path, bytes])),
  );
  return {
    clusters: clusters.filter((cluster) => ifValid(() => cluster.name)),
    namespaces: known,
    users,
    bots: all<Bot>(SCHEMA.bot),
    files,
    unreadableNamespaces: [...files.values()].filter(
      (file) => file.fault || (file.schema === SCHEMA.namespace && !knownFiles.has(file.path)),
    ),
    faults,
    referredTo,
    refTo: (file) => `/${posix.relative(folder, file)}`,
    resource: async (path) => (await contents()).get(path) as Buffer,
    problemOf: locator(files),
  };
}
