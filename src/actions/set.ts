import type { AppSource } from '../model/app.js';
import { equal } from '../model/json.js';
import { describe } from '../model/resource.js';
import { filesToEdit } from './advice.js';
import { type ContainerEdit, checkContainerNames } from './containers.js';
import { type ObjectName, spell } from './object-name.js';
import { collateral, mustRender, objectIn, steady } from './objects.js';
import type { Aim, Base, Proposer } from './proposal.js';
import { checkLive } from './read-back.js';
import { editSources } from './source-file.js';
import { findWorkload, type Workload } from './workload.js';

async function aimOn(base: Base, source: AppSource, name: ObjectName, edit: ContainerEdit): Promise<Aim & Workload> {
  const before = mustRender(await base.catalog.load(source, { ref: base.tree.commit }));
  const workload = await findWorkload(base, before, name);
  const { holder } = workload;
  checkContainerNames(edit, holder.resource, describe(holder));
  return {
    ...workload,
    source,
    before,
    touches: [holder],
    objection(app) {
      const after = objectIn(app, holder);
      if (!after || !equal(edit.apply(after.resource), after.resource)) {
        return `an edit of ${holder.source} is overridden before it reaches ${describe(holder)}`;
      }
      if (!equal(edit.blank(steady(after)), edit.blank(steady(holder))))
        return `it would change more of ${describe(holder)}`;
      return collateral(before, app, holder);
    },
    readBack: (context) =>
      checkLive(context, source, holder, (live) =>
        equal(edit.apply(live), live) ? undefined : 'does not take the change',
      ),
  };
}

/** `set-env` and `set-image`. */
export function setContainers(name: ObjectName, edit: ContainerEdit): Proposer {
  return async (base) => {
    const aims = await Promise.all(base.sources.map((source) => aimOn(base, source, name, edit)));
    const { source, named, holder } = aims[0] as Aim & Workload;
    return {
      subject: `${edit.summary} on ${spell(named)}`,
      aims,
      ways: [
        () =>
          editSources(
            base.tree,
            aims.map((aim) => ({ object: aim.holder, change: edit.apply })),
          ),
      ],
      async instead() {
        const files = await filesToEdit(base.tree, source, holder, edit.clues(holder.resource));
        return `edit ${files.join(' or ')} instead`;
      },
    };
  };
}
