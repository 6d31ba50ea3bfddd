import { structuredPatch } from 'diff';
import { serialize } from '../../manifest/json.js';
import { decodeText } from '../../manifest/text.js';
import type { AppSource, Desired } from '../../model/app.js';
import { entriesOf, objectAt } from '../../model/json.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { isSecret } from '../../model/resource.js';
import type { ChangedFile, FileChange } from '../../sources/git/types.js';
import type { Tree } from '../../sources/tree.js';
import type { Actor } from '../context.js';
import { readSource } from '../repository/files.js';
import { otherAffectedApps, sharedFileError } from './other-apps.js';
import type { EditBase, FileDiff, Proposal } from './types.js';

// A shorter one would match ordinary words.
const SHORTEST_SECRET = 6;

/** A commit in the local mirror, not yet pushed. Rendering it has shown that it does what was asked and nothing else. */
export interface PreparedCommit {
  commit: string;
  /** The files as the commit has them. */
  tree: Tree;
  files: FileDiff[];
  warnings: Problem[];
}

/** Commits the first strategy whose result renders as expected. Undefined when git already has the wanted state. */
export async function prepareCommit(
  base: EditBase,
  actor: Actor,
  proposal: Proposal,
  actionId: string,
): Promise<PreparedCommit | undefined> {
  if (proposal.expectations.every(({ before, mismatch }) => before && !mismatch(before))) return undefined;
  const { session, tree, sources } = base;
  const { name, source } = sources[0] as AppSource;
  const repository = session.repository(source);
  const clusters = sources.map(({ cluster }) => cluster).join(', ');
  // With the id, two people who ask for the same in the same second make two commits, of which only one is pushed.
  const made = `Made by trueup for app ${name} on ${clusters}, as action ${actionId}.`;
  const message = `${[proposal.subject, proposal.body ?? [], made].flat().join('\n\n')}\n`;
  let failure = 'the object is generated, by a chart or a template';
  for (const strategy of proposal.strategies) {
    const changes = await strategy();
    if (!changes) continue;
    const commit = await repository.author().commit(tree.commit, changes, message, actor);
    const mismatch = await firstMismatch(base, proposal, commit);
    if (mismatch) {
      failure = mismatch;
      continue;
    }
    const changed = await repository.history().changedFiles(tree.commit, commit);
    const files = changed.map(({ path }) => path);
    const to = await repository.tree(commit, base.signal);
    const range = { intended: sources, from: tree, to, files, declarations: proposal.declarations };
    const others = await otherAffectedApps(base, range);
    if (others.changed.length > 0) throw sharedFileError(range, others.changed, await proposal.manualFix());
    return { commit, tree: to, files: await fileDiffs(tree, changed, changes, proposal), warnings: others.warnings };
  }
  throw new TrueupError('not-editable', `cannot make this change: ${failure}; ${await proposal.manualFix()}`);
}

/** Renders the app at the commit for each cluster, and says why it is not as expected. */
async function firstMismatch(
  { catalog }: EditBase,
  { expectations }: Proposal,
  commit: string,
): Promise<string | undefined> {
  for (const { source, mismatch } of expectations) {
    const app = await catalog.load(source, { ref: commit }).catch((error) => {
      if (error?.code !== 'git-signature') throw error;
      throw new TrueupError(
        error.code,
        `${error.message} (set commit.gpgSign, gpg.format and user.signingKey in your git config)`,
      );
    });
    const why = app.errors[0] ? `the app would not render: ${app.errors[0].message}` : mismatch(app);
    if (why) return expectations.length > 1 ? `on ${source.cluster}, ${why}` : why;
  }
  return undefined;
}

/** A file that is restored whole gets no diff, since it may contain secrets. The plan shows its effect, with secrets masked. */
function fileDiffs(
  tree: Tree,
  changed: ChangedFile[],
  changes: FileChange[],
  { expectations }: Proposal,
): Promise<FileDiff[]> {
  const objects = expectations.flatMap(({ before }) => before?.resources ?? []);
  return Promise.all(
    changed.map(async (file) => {
      const change = changes.find(({ path }) => path === file.path);
      return {
        ...file,
        diff: change && 'bytes' in change ? await hunksOf(tree, file.path, change.bytes, objects) : '',
      };
    }),
  );
}

function secretTexts({ resource }: Desired): string[] {
  const decoded = entriesOf(objectAt(resource, 'data')).map(([, text]) =>
    Buffer.from(String(text), 'base64').toString(),
  );
  return [...decoded, ...entriesOf(objectAt(resource, 'stringData')).map(([, text]) => String(text))];
}

async function hunksOf(tree: Tree, path: string, bytes: Buffer, objects: Desired[]): Promise<string> {
  const old = await readSource(tree, path);
  if (!old) return '';
  const secrets = old.documents.filter(({ value }) => serialize(value).includes('"kind":"Secret"'));
  const isManifest = objects.some(({ source, resource }) => source === path && !isSecret(resource));
  // Values and kustomizations may hold what a Secret is made from.
  const madeFrom = objects.filter(({ resource, source }) => isSecret(resource) && (source === path || !isManifest));
  // In a file with a Secret, show no context lines. Show nothing if a changed line may contain whole objects, as in JSON.
  const context = secrets.length + madeFrom.length > 0 ? 0 : 3;
  const { hunks } = structuredPatch('', '', old.text, decodeText(bytes, path), '', '', { context });
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines.filter((line) => !line.startsWith('\\')).map((line) => line.replace(/\r$/, '')),
  ]);
  const diff = lines.join('\n');
  const showsSecret = madeFrom
    .flatMap(secretTexts)
    .some((text) => text.length >= SHORTEST_SECRET && diff.includes(text));
  return showsSecret || (secrets.length > 0 && /\bkind\b/.test(diff)) ? '' : diff;
}
