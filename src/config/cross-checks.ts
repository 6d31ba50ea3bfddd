import {
  at,
  entriesOf,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  type Path,
  stringAt,
} from '../model/json.js';
import { didYouMean } from '../model/suggest.js';
import { fits } from '../model/wildcard.js';
import { dependencyFaults, setPatterns } from './dependencies.js';
import type { Fault } from './faults.js';
import { NAME, NAME_HINT } from './fields.js';
import { remoteFaults } from './remote.js';
import { DEFAULT_CLUSTER } from './schema.js';
import { sourceKindFaults } from './source.js';
import { TREE_TOOLS } from './tree.js';
import { vaultFaults } from './vault.js';

// These read the raw file, so that their errors are listed with the schema's. They skip a value of the wrong type.

function namesIn(raw: JsonObject, section: string): string[] {
  return Object.keys(objectAt(raw, section) ?? {});
}

function* unsafeNames(raw: JsonObject): Generator<Fault> {
  for (const section of ['sources', 'clusters', 'apps', 'app_sets', ...TREE_TOOLS]) {
    for (const name of namesIn(raw, section)) {
      if (!NAME.test(name)) yield { path: [section, name], message: `must be named with ${NAME_HINT}` };
    }
  }
}

function unknown(path: Path, noun: string, name: string, known: string[]): Fault {
  return { path, message: `names "${name}", which is not under [${noun}]${didYouMean(name, known)}` };
}

function* sourceFaults(user: JsonObject, path: Path, sources: string[]): Generator<Fault> {
  const name = stringAt(user, 'source');
  if (name && !sources.includes(name)) yield unknown([...path, 'source'], 'sources', name, sources);
  if (at(user, 'source') !== undefined || sources.length === 1) return;
  const remedy = sources.length ? `set source to one of ${sources.join(', ')}` : 'add [sources.main] with a url';
  yield { path, message: `has no source: ${remedy}` };
}

function overlayReadsGit(app: JsonObject): boolean {
  const hasPatchFile = listAt(app, 'kustomize', 'patches').some((patch) => at(patch, 'path') !== undefined);
  return hasPatchFile || listAt(app, 'kustomize', 'components').length > 0;
}

/** A chart from elsewhere, with no values files, needs nothing from git. */
function isChartAlone(app: JsonObject): boolean {
  const readsGit = ['source', 'path', 'ref', 'glob'].some((key) => at(app, key) !== undefined) || overlayReadsGit(app);
  return at(app, 'helm', 'chart') !== undefined && !readsGit && listAt(app, 'helm', 'values').length === 0;
}

function* chartFaults(app: JsonObject, path: Path): Generator<Fault> {
  const fault = (key: string, message: string): Fault => ({ path: [...path, 'helm', key], message });
  const has = (key: string): boolean => at(app, 'helm', key) !== undefined;
  if (!has('chart')) {
    for (const key of ['repository', 'version'].filter(has)) yield fault(key, 'needs helm.chart');
  } else if (stringAt(app, 'helm', 'chart')?.includes('/')) {
    if (has('repository')) yield fault('repository', 'cannot be given with a chart that is a whole address');
  } else if (!has('repository')) yield fault('chart', 'needs helm.repository, unless it is oci://HOST/NAME');
}

function stringsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  return typeof value === 'string' ? [value] : [];
}

function* clusterFaults(app: JsonObject, path: Path, clusters: string[]): Generator<Fault> {
  const [key, second] = ['cluster', 'clusters', 'stages'].filter((name) => at(app, name) !== undefined);
  if (second) yield { path: [...path, second], message: `cannot be given with ${key}` };
  if (!key) {
    if (clusters.length > 1) yield { path, message: `has no cluster: set cluster to one of ${clusters.join(', ')}` };
    return;
  }
  const names = stringsIn(app[key]);
  for (const [index, name] of names.entries()) {
    if (names.indexOf(name) < index) yield { path: [...path, key], message: `names "${name}" twice` };
    else if (!clusters.includes(name)) yield unknown([...path, key], 'clusters', name, clusters);
  }
}

/** Two apps that claim one name would each take the other's objects. */
function* renameFaults(raw: JsonObject): Generator<Fault> {
  const claims = new Map(namesIn(raw, 'apps').map((name) => [name, 'the name of an app']));
  for (const [name, app] of entriesOf(objectAt(raw, 'apps'))) {
    for (const previous of stringsIn(at(app, 'previous_names'))) {
      const claim = claims.get(previous);
      if (claim) yield { path: ['apps', name, 'previous_names'], message: `holds "${previous}", which is ${claim}` };
      else claims.set(previous, `already a previous name of ${name}`);
    }
  }
}

/** A misspelt name in a freeze would leave its app unfrozen. */
function* filterFaults(raw: JsonObject, clusters: string[]): Generator<Fault> {
  // Only the tree knows what apps and clusters app-interface makes.
  if (raw.app_interface) return;
  const apps = namesIn(raw, 'apps');
  const patterns = setPatterns(raw);
  for (const section of ['windows', 'freezes', 'notifications']) {
    for (const [index, entry] of listAt(raw, 'daemon', section).entries()) {
      for (const [key, known] of Object.entries({ apps, clusters })) {
        for (const name of stringsIn(at(entry, key))) {
          if (name.includes('*') || known.includes(name)) continue;
          if (key === 'apps' && patterns.some((pattern) => fits(pattern, name))) continue;
          yield unknown(['daemon', section, index, key], key, name, known);
        }
      }
    }
  }
}

export function* crossCheck(raw: JsonObject): Generator<Fault> {
  yield* unsafeNames(raw);
  const sources = namesIn(raw, 'sources');
  const listed = namesIn(raw, 'clusters');
  const clusters = listed.length > 0 ? listed : [DEFAULT_CLUSTER];
  for (const section of ['apps', 'app_sets', ...TREE_TOOLS]) {
    for (const [name, app] of entriesOf(objectAt(raw, section))) {
      if (!isObject(app)) continue;
      if (!isChartAlone(app)) yield* sourceFaults(app, [section, name], sources);
      yield* chartFaults(app, [section, name]);
      if (app.create_namespace && !app.namespace && !at(app, 'kustomize', 'namespace'))
        yield { path: [section, name, 'create_namespace'], message: 'needs namespace' };
      yield* clusterFaults(app, [section, name], clusters);
    }
  }
  const appInterface = objectAt(raw, 'app_interface');
  if (appInterface) yield* sourceFaults(appInterface, ['app_interface'], sources);
  for (const [index, status] of listAt(raw, 'daemon', 'commit_statuses').entries()) {
    if (isObject(status) && status.source) yield* sourceFaults(status, ['daemon', 'commit_statuses', index], sources);
  }
  yield* filterFaults(raw, clusters);
  yield* remoteFaults(raw);
  yield* sourceKindFaults(raw);
  yield* renameFaults(raw);
  yield* vaultFaults(raw);
  yield* dependencyFaults(raw);
}
