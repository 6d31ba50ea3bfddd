import type { AppSource } from '../model/app.js';
import { type Problem, TrueupError } from '../model/problem.js';
import type { FileChange } from '../sources/git/types.js';
import { bystandersOf, sharedFileError } from './bystanders.js';
import { type FileDiff, fileDiffs } from './file-diff.js';
import type { Base, Proposal } from './proposal.js';

/** A commit that is proved to do what was asked and nothing else. It is not yet pushed. */
export interface Draft {
  commit: string;
  files: FileDiff[];
  warnings: Problem[];
}

async function objectionTo({ catalog }: Base, { aims }: Proposal, commit: string): Promise<string | undefined> {
  for (const { source, objection } of aims) {
    const app = await catalog.load(source, { ref: commit }).catch((error) => {
      if (error?.code !== 'git-signature') throw error;
      throw new TrueupError(
        error.code,
        `${error.message} (set commit.gpgSign, gpg.format and user.signingKey in your git config)`,
      );
    });
    const why = app.errors[0] ? `the app would not render: ${app.errors[0].message}` : objection(app);
    if (why) return aims.length > 1 ? `on ${source.cluster}, ${why}` : why;
  }
  return undefined;
}

/** Gives the draft, or why these changes will not do. */
async function attempt(base: Base, proposal: Proposal, changes: FileChange[]): Promise<Draft | string> {
  const { session, tree, sources } = base;
  const { name, source } = sources[0] as AppSource;
  const repository = session.repository(source);
  const message = `${proposal.subject}\n\nMade by trueup for app ${name} on ${sources.map(({ cluster }) => cluster).join(', ')}.\n`;
  const commit = await repository.author().commit(tree.commit, changes, message);
  const objection = await objectionTo(base, proposal, commit);
  if (objection) return objection;
  const changed = await repository.history().changedFiles(tree.commit, commit);
  const move = { meant: sources, from: tree.commit, to: commit, files: changed.map(({ path }) => path) };
  const bystanders = await bystandersOf(base, move);
  if (bystanders.changed.length > 0) throw sharedFileError(move, bystanders.changed, await proposal.instead());
  return { commit, files: await fileDiffs(tree, changed, changes), warnings: bystanders.warnings };
}

/** Undefined when git already says what is wanted. */
export async function draftOf(base: Base, proposal: Proposal): Promise<Draft | undefined> {
  if (proposal.aims.every(({ before, objection }) => before && !objection(before))) return undefined;
  let why = 'the object is generated, by a chart or a template';
  for (const way of proposal.ways) {
    const changes = await way();
    const result = changes ? await attempt(base, proposal, changes) : why;
    if (typeof result !== 'string') return result;
    why = result;
  }
  throw new TrueupError('not-editable', `cannot make this change: ${why}; ${await proposal.instead()}`);
}
