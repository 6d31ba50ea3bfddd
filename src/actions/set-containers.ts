import type { AppSource } from '../model/app.js';
import { equal } from '../model/json.js';
import { describe } from '../model/resource.js';
import type { Tree } from '../sources/tree.js';
import type { Session } from '../sync/session.js';
import type { Actor } from './context.js';
import { checkEditRequest, editInGit } from './edit/index.js';
import type { EditBase, EditReport, EditRequest, Expectation, Proposal } from './edit/types.js';
import { checkLive } from './edit/verify.js';
import { formatObjectName, type ObjectName } from './object-name.js';
import { inputsOf } from './repository/commits.js';
import { editSources, isConfiguration, readAll } from './repository/files.js';
import { type AppObject, objectIn, requireRendered, sideEffects, withoutVolatile } from './repository/objects.js';
import { type ContainerEdit, checkContainerNames, envEdit, imageEdit } from './workload/containers.js';
import { findWorkload, type Workload } from './workload/find.js';

interface SetRequest extends EditRequest {
  object: ObjectName;
}

export interface SetImageRequest extends SetRequest {
  /** Each is `CONTAINER=IMAGE`. */
  images: string[];
}

export interface SetEnvRequest extends SetRequest {
  /** Each is `KEY=VALUE`, or `KEY-` to remove the variable. */
  variables: string[];
  /** Name patterns. Empty: every container but the init containers. */
  containers: string[];
}

const CHART_PART = /(^|\/)(templates\/|crds\/|Chart\.yaml$)/;

const KUSTOMIZATION = /(^|\/)kustomization(\.ya?ml)?$/i;

const MOST_NAMED = 3;

/** Changes a workload's images in git, syncs the app, and reads the workload back. */
export async function setImage(session: Session, actor: Actor, request: SetImageRequest): Promise<EditReport> {
  checkEditRequest(request);
  const edit = imageEdit(request.images);
  return editInGit(session, actor, { ...request, action: { action: 'set-image' } }, (base) =>
    proposeEdit(base, request.object, edit),
  );
}

/** Changes a workload's environment in git, syncs the app, and reads the workload back. */
export async function setEnv(session: Session, actor: Actor, request: SetEnvRequest): Promise<EditReport> {
  checkEditRequest(request);
  const edit = envEdit(request.variables, request.containers);
  return editInGit(session, actor, { ...request, action: { action: 'set-env' } }, (base) =>
    proposeEdit(base, request.object, edit),
  );
}

async function proposeEdit(base: EditBase, name: ObjectName, edit: ContainerEdit): Promise<Proposal> {
  const expectations = await Promise.all(base.sources.map((source) => expectEdit(base, source, name, edit)));
  const { source, named, templateOwner } = expectations[0] as Expectation & Workload;
  const edits = expectations.map((each) => ({ object: each.templateOwner, change: edit.apply }));
  return {
    subject: `${edit.summary} on ${formatObjectName(named)}`,
    expectations,
    strategies: [() => editSources(base.tree, edits)],
    async manualFix() {
      const files = await filesToEdit(base.tree, source, templateOwner, edit.searchTerms(templateOwner.resource));
      return `edit ${files.join(' or ')} instead`;
    },
  };
}

async function expectEdit(
  base: EditBase,
  source: AppSource,
  name: ObjectName,
  edit: ContainerEdit,
): Promise<Expectation & Workload> {
  const before = requireRendered(await base.catalog.load(source, { ref: base.tree.commit }));
  const workload = await findWorkload(base, before, name);
  const { templateOwner } = workload;
  checkContainerNames(edit, templateOwner.resource, describe(templateOwner));
  return {
    ...workload,
    source,
    before,
    touches: [templateOwner],
    mismatch(app) {
      const after = objectIn(app, templateOwner);
      if (!after || !equal(edit.apply(after.resource), after.resource)) {
        return `an edit of ${templateOwner.source} is overridden before it reaches ${describe(templateOwner)}`;
      }
      if (!equal(edit.withoutEdited(withoutVolatile(after)), edit.withoutEdited(withoutVolatile(templateOwner))))
        return `it would change more of ${describe(templateOwner)}`;
      return sideEffects(before, app, templateOwner);
    },
    readBack: (context) =>
      checkLive(context, source, { ...templateOwner, resource: edit.apply(templateOwner.resource) }, (live) =>
        equal(edit.apply(live), live) ? undefined : 'does not take the change',
      ),
  };
}

/** The files to edit by hand when the object's own file does not decide the value: a patch, a kustomization or a values file. */
export async function filesToEdit(
  tree: Tree,
  source: AppSource,
  object: AppObject,
  searchTerms: string[],
): Promise<string[]> {
  // A generated app reads a whole tree, so name only the object's template and the file that defines the app.
  if (source.generated) return [...new Set([object.source, source.origin.path])];
  const files = (await readAll(tree, await inputsOf(source, tree.commit))).filter(
    ({ path }) => path !== object.source && isConfiguration(path) && !CHART_PART.test(path),
  );
  const isOwn = ({ path }: { path: string }): boolean => path.startsWith(`${source.origin.path}/`);
  const isChart = (await tree.idOf(`${source.origin.path}/Chart.yaml`)) !== undefined;
  const settings = files.filter((file) => (isChart ? true : KUSTOMIZATION.test(file.path) && isOwn(file)));
  const mentioning = files.filter(
    (file) =>
      (isChart || isOwn(file) || settings.length === 0) && searchTerms.some((term) => file.bytes.includes(term)),
  );
  const paths = (mentioning.length > 0 ? mentioning : settings).map(({ path }) => path);
  return paths.length > 0 ? paths.slice(0, MOST_NAMED) : [object.source];
}
