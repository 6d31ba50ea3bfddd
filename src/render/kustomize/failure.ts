import { firstSyntaxError, lineFinder, parseDocuments } from '../../manifest/parse.js';
import { at, type Json, stringAt } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import { placeOf, TrueupError } from '../../model/problem.js';
import { withoutValues } from '../../secrets/sops/trace.js';
import { withoutMarks } from '../unquoted.js';
import { type BuildFiles, COPIES_FOLDER } from './build-files.js';
import { fold, type Use } from './references.js';

const EACH_BASE =
  /accumulating resources: accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': recursed accumulation of path '[^']*': /g;
const BAD_FILE =
  /^accumulating resources: accumulation err='accumulating resources from '[^']*': (.*)': must build at directory: '([^']*)': file is not directory$/s;

function afterEquals(line: string): string {
  return line.slice(line.indexOf('=') + 1);
}

/** Of Secrets, patches to them and their generators, also where one is written inside another document. */
async function secretsIn(text: string): Promise<string[]> {
  const { documents } = await parseDocuments(text, '').catch(() => ({ documents: [] }));
  const found: string[] = [];
  const inner: string[] = [];
  const look = (document: Json): void =>
    eachLeaf(document, (value, path) => {
      const [kind, keys] = [at(document, 'kind'), path.map((step) => fold(String(step)))];
      const isGenerator = kind === 'SecretGenerator' || keys[0] === 'secretgenerator';
      if (kind === 'Secret' && (keys[0] === 'data' || keys[0] === 'stringdata')) found.push(String(value));
      else if (isGenerator && keys.includes('literals')) found.push(afterEquals(String(value)));
      else if (keys.some((key) => key.startsWith('patch')) && /\n|^\{/.test(String(value))) inner.push(String(value));
    });
  for (const { value } of documents) look(value);
  return [...found, ...(await Promise.all(inner.map(secretsIn))).flat()];
}

/** Secret values that are unencrypted in git. Kustomize quotes its input when it fails, and errors end up in pull requests. */
async function plainSecrets(buildFiles: BuildFiles, files: ReadonlyMap<string, Buffer>): Promise<string[]> {
  const lists = [...files].map(([name, bytes]) => {
    if (buildFiles.files.get(name)?.uses.has('secret-env')) return bytes.toString().split(/\r?\n/).map(afterEquals);
    return /secret/i.test(bytes.toString()) ? secretsIn(bytes.toString()) : [];
  });
  return (await Promise.all(lists)).flat();
}

/** Kustomize keeps an object's earlier names, namespaces and kinds as lists with commas between, and crashes if these differ in length. */
const CRASH_BY_COMMA = /^panic: number of previous names/m;
const NO_NAME = /missing metadata\.name in object/;

/** The field behind one of these two failures, for which kustomize prints its own data structures and no line. */
async function badName(stderr: string, files: [path: string, bytes: Buffer][]): Promise<TrueupError | undefined> {
  const faultIn = (value: Json): [field: string, why: string] | undefined => {
    const kind = stringAt(value, 'kind');
    if (!kind || kind.endsWith('List')) return undefined;
    const name = at(value, 'metadata', 'name') ?? '';
    if (NO_NAME.test(stderr) && (name === '' || typeof name === 'object'))
      return ['name', `${kind}: metadata.name ${name ? 'must be a string, not a mapping or a list' : 'is missing'}`];
    const field = ['name', 'namespace'].find((key) => stringAt(value, 'metadata', key)?.includes(','));
    if (!field || !CRASH_BY_COMMA.test(stderr)) return undefined;
    return [field, `${kind}: metadata.${field} holds a comma, which kustomize cannot take`];
  };
  if (!NO_NAME.test(stderr) && !CRASH_BY_COMMA.test(stderr)) return undefined;
  for (const [source, bytes] of files) {
    const { documents } = await parseDocuments(bytes.toString(), source).catch(() => ({ documents: [] }));
    for (const [index, { value, line }] of documents.entries()) {
      const [field, why] = faultIn(value) ?? [];
      if (!field || !why) continue;
      const find = await lineFinder(bytes.toString());
      return new TrueupError(
        'kustomize-failed',
        why,
        placeOf({ source, line: find(index, ['metadata', field]) ?? line }),
      );
    }
  }
  return undefined;
}

/** Kustomize names files by where they lie in the scratch folder, and repeats itself for each level of bases. */
export async function failure(
  stderr: string,
  scratch: string,
  buildFiles: BuildFiles,
  { files, secrets }: { files: ReadonlyMap<string, Buffer>; secrets: string[] },
): Promise<TrueupError> {
  const usedAs = (...wanted: Use[]): [string, Buffer][] =>
    [...buildFiles.files]
      .filter(([, { uses }]) => wanted.some((use) => uses.has(use)))
      .map(([name, { entry }]) => [entry.path, files.get(name) as Buffer]);
  const ours = (await firstSyntaxError(usedAs('resource', 'patch'))) ?? (await badName(stderr, usedAs('resource')));
  if (ours) return ours;
  const said = withoutMarks(stderr)
    .replace(/\s*^goroutine \d+ \[.*/ms, '')
    .replace(/^# Warning: .*\n?/gm, '')
    .replace(new RegExp(`[^\\s'"]*${COPIES_FOLDER}/`, 'g'), '')
    .replaceAll(`${scratch}/`, '')
    .replace(/^error: /i, '')
    .replace(EACH_BASE, '');
  const [, cause = said, file = buildFiles.root] = BAD_FILE.exec(said) ?? [];
  const hidden = [...secrets, ...(await plainSecrets(buildFiles, files))];
  return new TrueupError('kustomize-failed', `kustomize: ${withoutValues(cause, hidden)}`, file);
}
