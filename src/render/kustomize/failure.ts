import { firstSyntaxError, parseDocuments } from '../../manifest/parse.js';
import { at, type Json } from '../../model/json.js';
import { eachLeaf } from '../../model/leaves.js';
import { TrueupError } from '../../model/problem.js';
import { withoutValues } from '../../secrets/sops/trace.js';
import { withoutMarks } from '../unquoted.js';
import { type BuildFiles, COPIES_FOLDER } from './build-files.js';
import { fold } from './references.js';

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

/** Kustomize names files by where they lie in the scratch folder, and repeats itself for each level of bases. */
export async function failure(
  stderr: string,
  scratch: string,
  buildFiles: BuildFiles,
  { files, secrets }: { files: ReadonlyMap<string, Buffer>; secrets: string[] },
): Promise<TrueupError> {
  const documents = [...buildFiles.files].filter(([, { uses }]) => uses.has('resource') || uses.has('patch'));
  const syntaxError = await firstSyntaxError(
    documents.map(([name, { entry }]) => [entry.path, files.get(name) as Buffer]),
  );
  if (syntaxError) return syntaxError;
  const said = withoutMarks(stderr)
    .replace(/^# Warning: .*\n?/gm, '')
    .replace(new RegExp(`[^\\s'"]*${COPIES_FOLDER}/`, 'g'), '')
    .replaceAll(`${scratch}/`, '')
    .replace(/^error: /i, '')
    .replace(EACH_BASE, '');
  const [, cause = said, file = buildFiles.root] = BAD_FILE.exec(said) ?? [];
  const hidden = [...secrets, ...(await plainSecrets(buildFiles, files))];
  return new TrueupError('kustomize-failed', `kustomize: ${withoutValues(cause, hidden)}`, file);
}
