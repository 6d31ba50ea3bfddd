import type { App, AppSource } from '../model/app.js';
import { at, equal, type JsonObject } from '../model/json.js';
import { withValue } from '../model/paths.js';
import { TrueupError } from '../model/problem.js';
import { describe } from '../model/resource.js';
import type { FileChange } from '../sources/git/types.js';
import { isConfiguration } from './advice.js';
import { type ObjectName, spell } from './object-name.js';
import { type AppObject, collateral, mustRender, objectIn, steady } from './objects.js';
import { type Context, inputsOf } from './past.js';
import { templatesIn } from './pod-template.js';
import type { Aim, Base, Destination, Proposer } from './proposal.js';
import { checkTemplate } from './read-back.js';
import { previousRevision, revisionNumbered, templateDigest } from './revisions.js';
import { editSources, readSource, type SourceEdit, writtenIn } from './source-file.js';
import { findWorkload, type Workload, workloadIn } from './workload.js';

/** Where to go back to; with neither, one step. */
export interface Where {
  commit?: string;
  revision?: number;
}

/** The object that held the wanted pod template, at a commit where it did. */
interface Goal extends Destination {
  holder: AppObject;
}

type ObjectAim = Aim & Workload & { goal: Goal };

export async function goalFor(
  context: Context,
  source: AppSource,
  head: string,
  { named }: Workload,
  { commit, revision }: Where,
): Promise<Goal> {
  if (commit === undefined) {
    const { info, holder } = await (revision === undefined
      ? previousRevision(context, source, head, named)
      : revisionNumbered(context, source, head, named, revision));
    return { commit: info.commit, revision, holder };
  }
  const app = mustRender(await context.catalog.load(source, { ref: commit }));
  const holder = workloadIn(app, named)?.holder;
  if (holder) return { commit: app.revision, holder };
  throw new TrueupError('unknown-revision', `${describe(named)} has no pod template at ${app.revision.slice(0, 12)}`);
}

/** The object with another's pod templates in place of its own. */
function withTemplatesOf<T extends JsonObject>(object: T, other: JsonObject): T {
  const theirs = templatesIn(other);
  return templatesIn(object).reduce(
    (result, path, i) => (theirs[i] ? withValue(result, path, at(other, ...theirs[i])) : result),
    object,
  );
}

function aimAt(source: AppSource, before: App, workload: Workload, goal: Goal): ObjectAim {
  const { holder } = workload;
  const wanted = { ...holder, resource: withTemplatesOf(holder.resource, goal.holder.resource) };
  return {
    ...workload,
    source,
    before,
    goal,
    touches: [holder],
    objection(app) {
      const after = objectIn(app, holder);
      if (!after || templateDigest(after) !== templateDigest(goal.holder))
        return `more than ${holder.source} decides the pod template`;
      return equal(steady(after), steady(wanted))
        ? collateral(before, app, holder)
        : `it would change more of ${describe(holder)} than its pod template`;
    },
    readBack: (context) => checkTemplate(context, source, wanted, holder.resource),
  };
}

/** From the old file and not the old rendering, so that variables and overlays still apply to it. */
async function inPlace({ catalog, tree }: Base, aims: ObjectAim[]): Promise<FileChange[] | undefined> {
  const edits: SourceEdit[] = [];
  for (const { source, holder, goal } of aims) {
    const old = writtenIn(
      await readSource(await catalog.tree(source.source, goal.commit), goal.holder.source),
      goal.holder,
    );
    if (!old) return undefined;
    edits.push({ object: holder, change: (written) => withTemplatesOf(written, old.value) });
  }
  return editSources(tree, edits).catch((error) => {
    if (error?.code !== 'not-editable') throw error;
    return undefined;
  });
}

/** For a template that a kustomization or a values file shapes: puts back the configuration that has changed since. */
async function byFiles({ session, tree }: Base, aims: ObjectAim[]): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  for (const { source, goal } of aims) {
    const history = session.repository(source.source).history();
    const changed = await history.changedFiles(goal.commit, tree.commit, await inputsOf(source, goal.commit));
    const shaping = changed.filter(({ path, change }) => change !== 'added' && isConfiguration(path));
    changes.push(...shaping.map(({ path }) => ({ path, from: goal.commit })));
  }
  return changes;
}

/** `rollback APP KIND/NAME`. */
export function rollBackObject(name: ObjectName, where: Where): Proposer {
  // Chosen once: after a lost race, "the one before" would be the template that we are escaping.
  const goals = new Map<string, Goal>();
  return async (base) => {
    const aims: ObjectAim[] = [];
    for (const source of base.sources) {
      const advice = `; "trueup rollback ${source.name}" restores the whole app`;
      const before = mustRender(await base.catalog.load(source, { ref: base.tree.commit }), advice);
      const workload = await findWorkload(base, before, name);
      const goal = goals.get(source.cluster) ?? (await goalFor(base, source, base.tree.commit, workload, where));
      goals.set(source.cluster, goal);
      aims.push(aimAt(source, before, workload, goal));
    }
    const { source, named, goal } = aims[0] as ObjectAim;
    const commit = goal.commit.slice(0, 12);
    return {
      subject: `Roll back ${spell(named)} to ${goal.revision ? `revision ${goal.revision}` : `its pod template at ${commit}`}`,
      aims,
      ways: [() => inPlace(base, aims), () => byFiles(base, aims)],
      async instead() {
        const files = new Set((await byFiles(base, aims)).map(({ path }) => path));
        return `edit ${[...files].slice(0, 3).join(' or ') || named.source} instead, or restore the whole app with "trueup rollback ${source.name} --to ${commit}"`;
      },
      to: { commit: goal.commit, revision: goal.revision },
    };
  };
}
