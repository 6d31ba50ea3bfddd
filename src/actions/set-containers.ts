import { at } from '../model/json.js';
import { describe } from '../model/resource.js';
import type { Session } from '../sync/session.js';
import type { Actor } from './context.js';
import { checkEditRequest, editInGit } from './edit/index.js';
import type { EditBase, EditReport, EditRequest, Proposal } from './edit/types.js';
import { formatObjectName, type ObjectName } from './object-name.js';
import { type AppObject, requireRendered } from './repository/objects.js';
import { type Goal, proposalFor } from './search/proposal.js';
import { currentText, entryNamed, type Want } from './search/wants.js';
import { type ContainerEdit, checkContainerNames, envEdit, imageEdit } from './workload/containers.js';
import { findWorkload } from './workload/find.js';
import { containersIn } from './workload/pod-template.js';

interface SetRequest extends EditRequest {
  object: ObjectName;
}

interface SetImageRequest extends SetRequest {
  /** Each is `CONTAINER=IMAGE`. */
  images: string[];
}

interface SetEnvRequest extends SetRequest {
  /** Each is `KEY=VALUE`, or `KEY-` to remove the variable. */
  variables: string[];
  /** Name patterns. Empty: every container but the init containers. */
  containers: string[];
}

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
  const goals: Goal[] = [];
  let subject = '';
  for (const source of base.sources) {
    const before = requireRendered(await base.catalog.load(source, { ref: base.tree.commit }));
    const { named, templateOwner } = await findWorkload(base, before, name);
    checkContainerNames(edit, templateOwner.resource, describe(templateOwner));
    goals.push({ source, before, wants: wantsOf(edit, templateOwner), templateOwner });
    subject ||= `${edit.summary} on ${formatObjectName(named)}`;
  }
  return { subject, ...(await proposalFor(base, goals)) };
}

function wantsOf(edit: ContainerEdit, object: AppObject): Want[] {
  return containersIn(object.resource).flatMap((container): Want[] => {
    const changes = edit.changesTo(container);
    if (changes.length > 0) return changes.map((change) => ({ object, container, ...change }));
    return edit.keeps.flatMap((variable) => {
      const to = currentText({ object, container, variable, to: undefined });
      const hasNoText = to === undefined && entryNamed(at(object.resource, ...container.path, 'env'), variable);
      return hasNoText ? [] : [{ object, container, variable, to, isKept: true }];
    });
  });
}
