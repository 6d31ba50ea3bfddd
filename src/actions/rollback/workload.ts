import type { App, AppSource } from '../../model/app.js';
import { withoutVolatile } from '../../model/app.js';
import { at, equal, type JsonObject } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import type { Pin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import type { FileChange } from '../../sources/git/types.js';
import type { ActionContext } from '../context.js';
import type { EditBase, Expectation, Proposer, RollbackTarget } from '../edit/types.js';
import { checkTemplate } from '../edit/verify.js';
import { formatObjectName, type ObjectName } from '../object-name.js';
import { appAt, inputsOf, lastRenderable } from '../repository/commits.js';
import { editSources, findInFile, isConfiguration, readSource, type SourceEdit } from '../repository/files.js';
import { type AppObject, objectIn, requireRendered, sideEffects } from '../repository/objects.js';
import { findWorkload, type Workload, workloadIn } from '../workload/find.js';
import { templateDigest, templatesIn } from '../workload/pod-template.js';
import { revisionNumbered } from '../workload/revisions.js';
import { readLiveState, unlessGitOnly } from './live.js';
import { checkNoPodIsStuck } from './stuck-pods.js';
import { findTarget } from './target.js';

/** The version to go back to. With neither field, the previous one. */
export interface RollbackChoice {
  commit?: string;
  revision?: number;
}

/** The pod template to restore: a commit that has it, and the object that contains it there. */
interface PastTemplate extends RollbackTarget {
  templateOwner: AppObject;
  pins?: Pin[];
  why?: string;
}

type TemplateExpectation = Expectation & Workload & { target: PastTemplate };

/** `rollback APP KIND/NAME`: a commit that restores one workload's pod template. */
export function proposeWorkloadRollback(name: ObjectName, choice: RollbackChoice): Proposer {
  // Chosen once: after someone else pushes first, "the previous one" would be the template that we are rolling back.
  const targets = new Map<string, PastTemplate>();
  return async (base) => {
    const expectations: TemplateExpectation[] = [];
    for (const source of base.sources) {
      const hint = `; "trueup rollback ${source.name}" restores the whole app`;
      const before = requireRendered(await base.catalog.load(source, { ref: base.tree.commit }), hint);
      const workload = await findWorkload(base, before, name);
      const target =
        targets.get(source.cluster) ?? (await findPastTemplate(base, source, base.tree.commit, workload, choice));
      targets.set(source.cluster, target);
      expectations.push(expectTemplate(source, before, workload, target));
    }
    const { source, named, target } = expectations[0] as TemplateExpectation;
    const commit = target.commit.slice(0, 12);
    return {
      subject: `Roll back ${formatObjectName(named)} to ${target.revision ? `revision ${target.revision}` : `its pod template at ${commit}`}`,
      expectations,
      strategies: [() => restoreInPlace(base, expectations), () => restoreFiles(base, expectations)],
      async manualFix() {
        const files = new Set((await restoreFiles(base, expectations)).map(({ path }) => path));
        return `edit ${[...files].slice(0, 3).join(' or ') || named.source} instead, or restore the whole app with "trueup rollback ${source.name} --to ${commit}"`;
      },
      to: { commit: target.commit, revision: target.revision },
      why: target.why,
    };
  };
}

export async function findPastTemplate(
  context: ActionContext & { gitOnly?: boolean },
  source: AppSource,
  head: string,
  { named }: Workload,
  { commit, revision }: RollbackChoice,
): Promise<PastTemplate> {
  if (revision !== undefined) {
    const { info, templateOwner } = await revisionNumbered(context, source, head, named, revision);
    return { commit: info.commit, revision, templateOwner };
  }
  if (commit === undefined) return previousTemplate(context, source, head, named);
  const app = requireRendered(await context.catalog.load(source, { ref: commit }));
  const templateOwner = workloadIn(app, named)?.templateOwner;
  if (templateOwner) return { commit: app.revision, templateOwner };
  throw new TrueupError('unknown-revision', `${describe(named)} has no pod template at ${app.revision.slice(0, 12)}`);
}

/** The last healthy pod template that differs from the live one. */
async function previousTemplate(
  context: ActionContext & { gitOnly?: boolean },
  source: AppSource,
  head: string,
  named: AppObject,
): Promise<PastTemplate> {
  const ownerIn = (app: App | undefined): AppObject | undefined => app && workloadIn(app, named)?.templateOwner;
  const live = await readLiveState(context, source).catch(unlessGitOnly(context));
  const delivered = live && ownerIn(await appAt(context, source, live.revision.revision, live.revision.pins));
  const isAhead = live?.ahead.some(({ kind, name }) => kind === delivered?.kind && name === delivered.name);
  const wanted = live?.record.revisions.wanted;
  const current =
    (isAhead && wanted ? ownerIn(await appAt(context, source, wanted.revision, wanted.pins)) : delivered) ??
    ownerIn(await lastRenderable(context, source, head));
  const target = await findTarget(context, source, live, head, (app) => {
    const owner = ownerIn(app);
    return !!owner && (!current || templateDigest(owner) !== templateDigest(current));
  });
  const templateOwner = ownerIn(target?.app);
  if (target && templateOwner) return { ...target, templateOwner };
  throw new TrueupError(
    'unknown-revision',
    `${describe(named)} has no earlier revision: git has had no other pod template before the live one`,
  );
}

function expectTemplate(source: AppSource, before: App, workload: Workload, target: PastTemplate): TemplateExpectation {
  const { templateOwner } = workload;
  const wanted = { ...templateOwner, resource: withTemplatesOf(templateOwner.resource, target.templateOwner.resource) };
  return {
    ...workload,
    source,
    before,
    target,
    touches: [templateOwner],
    mismatch(app) {
      const after = objectIn(app, templateOwner);
      if (!after || templateDigest(after) !== templateDigest(target.templateOwner))
        return `more than ${templateOwner.source} decides the pod template`;
      return equal(withoutVolatile(after), withoutVolatile(wanted))
        ? sideEffects(before, app, templateOwner)
        : `it would change more of ${describe(templateOwner)} than its pod template`;
    },
    readBack: async (context) => [
      ...(await checkTemplate(context, source, wanted, templateOwner.resource)),
      ...(await checkNoPodIsStuck(context, source, [templateOwner])),
    ],
  };
}

/** The object with another's pod templates in place of its own. */
function withTemplatesOf<T extends JsonObject>(object: T, other: JsonObject): T {
  const theirs = templatesIn(other);
  return templatesIn(object).reduce(
    (result, path, i) => (theirs[i] ? withValue(result, path, at(other, ...theirs[i])) : result),
    object,
  );
}

/** Copies the template from the old file, not from the old rendering, so that variables and overlays still apply to it. */
async function restoreInPlace(
  { catalog, tree }: EditBase,
  expectations: TemplateExpectation[],
): Promise<FileChange[] | undefined> {
  const edits: SourceEdit[] = [];
  for (const { source, templateOwner, target } of expectations) {
    const old = findInFile(
      await readSource(await catalog.tree(source.source, target.commit), target.templateOwner.source),
      target.templateOwner,
    );
    if (!old) return undefined;
    edits.push({ object: templateOwner, change: (written) => withTemplatesOf(written, old.value) });
  }
  return editSources(tree, edits).catch((error) => {
    if (error?.code !== 'not-editable') throw error;
    return undefined;
  });
}

/** For a template that depends on a kustomization or a values file: restores each configuration file that has changed since. */
async function restoreFiles({ session, tree }: EditBase, expectations: TemplateExpectation[]): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  for (const { source, target } of expectations) {
    const history = session.repository(source.source).history();
    const changed = await history.changedFiles(target.commit, tree.commit, await inputsOf(source, target.commit));
    const configuration = changed.filter(({ path, change }) => change !== 'added' && isConfiguration(path));
    changes.push(...configuration.map(({ path }) => ({ path, from: target.commit })));
  }
  return changes;
}
