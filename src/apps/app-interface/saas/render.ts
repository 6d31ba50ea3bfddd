// What a target deploys of its resource template's objects.
import type { Desired, Rendering } from '../../../model/app.js';
import { CLUSTER_SCOPED } from '../../../model/cluster-scoped.js';
import { entriesOf, objectAt } from '../../../model/json.js';
import { expand, withValue } from '../../../model/paths.js';
import { mergePins } from '../../../model/pin.js';
import { type Problem, placeOf, problemOf, TrueupError } from '../../../model/problem.js';
import { describe, groupKind, type Identity, identityOf } from '../../../model/resource.js';
import { Fault, within } from '../data/fault.js';
import { versionsOf } from './channels.js';
import type { Deployment } from './deployments.js';
import { ignoredFields, refuseFields } from './fields.js';
import { imageFault, imagesIn, pinBuiltImages, pinImage } from './images.js';
import { commitTag, type Job, provide } from './providers.js';

/** The field that leaves an object out, if one does. */
function leftOutBy({ file }: Deployment, identity: Identity): string | undefined {
  const isIt = (type: string): boolean => type === identity.kind || type === groupKind(identity);
  if (!file.managedResourceTypes.some(isIt)) return 'managedResourceTypes';
  const lists = file.managedResourceNames.filter(({ resource }) => isIt(resource));
  const isListed = lists.length === 0 || lists.some(({ resourceNames }) => resourceNames.includes(identity.name));
  return isListed ? undefined : 'managedResourceNames';
}

/** Alerts link to their definition, as they did under qontract-reconcile. */
function withRuleLinks(desired: Desired, { template, target }: Deployment): Desired {
  let { resource } = desired;
  if (resource.kind !== 'PrometheusRule') return desired;
  const url = `${template.url}/${template.provider === 'openshift-template' ? 'blob' : 'tree'}/${target.ref}${template.path}`;
  for (const path of expand(resource, ['spec', 'groups', '*', 'rules', '*', 'annotations'])) {
    if (entriesOf(objectAt(resource, ...path)).length > 0) resource = withValue(resource, [...path, 'html_url'], url);
  }
  return { ...desired, resource };
}

function faultsOf(desired: Desired, { deployment, saas }: Job): Fault[] {
  const identity = identityOf(desired.resource);
  const subject = describe({ kind: identity.kind, name: identity.name });
  const { name } = deployment.namespace;
  if (identity.namespace && identity.namespace !== name && !CLUSTER_SCOPED.includes(groupKind(identity))) {
    const message = `${subject} names the namespace "${identity.namespace}", and not "${name}"`;
    return [new Fault('not-managed', message, deployment.target.place)];
  }
  const label = (image: string): string => `${desired.secretAt ? 'an image' : `the image ${image}`} of ${subject}`;
  return [...new Set(imagesIn(desired))].flatMap((image) => imageFault(image, label(image), deployment, saas) ?? []);
}

async function renderManaged(
  job: Job,
  inRepository: <T extends { source?: string }>(item: T) => T,
): Promise<Rendering> {
  const { deployment, data, tree } = job;
  const { target } = deployment;
  refuseFields(deployment, data);
  if (target.promotion?.subscribe.length && versionsOf(deployment, 'blockedVersions').includes(tree.commit)) {
    const message = `the commit ${tree.commit} is among the blockedVersions of the saas file's app`;
    throw new Fault('blocked-version', message, within(target.place, 'ref'));
  }
  const built = await Promise.all(
    target.images.map(({ org, name, place }) =>
      pinImage({ repository: `${org.instance.url}/${org.name}/${name}`, tag: commitTag(job), place }, job),
    ),
  );
  const provided = await provide(job);
  const [errors, warnings] = [provided.errors.map(inRepository), provided.warnings.map(inRepository)];
  const resources: Desired[] = [];
  const skipped = new Map<string, string>();
  const keyOf = (identity: Identity): string => `${groupKind(identity)} ${identity.name}`;
  for (const desired of provided.resources.map(inRepository)) {
    const identity = identityOf(desired.resource);
    const field = leftOutBy(deployment, identity);
    if (field) {
      skipped.set(keyOf(identity), `${field} leaves it out`);
      const message = `${describe(identity)} is skipped: ${field} does not list it`;
      warnings.push({ code: 'not-managed', message, source: placeOf(desired) });
      continue;
    }
    const faults = faultsOf(desired, job);
    errors.push(...(await Promise.all(faults.map(data.problemOf))));
    if (faults.length === 0) resources.push(withRuleLinks(desired, deployment));
  }
  if (target.upstream) built.push(...(await pinBuiltImages(resources, commitTag(job), job)));
  const ignored = ignoredFields(deployment);
  if (ignored) warnings.push(await data.problemOf(ignored));
  const pins = mergePins(built, provided.pins, job.secrets.pins());
  return { ...provided, resources, errors, warnings, pins, spare: (member) => skipped.get(keyOf(member)) };
}

/** `repository` goes before the path of each file, since those are not in the app's own source. */
export async function renderDeployment(job: Job, repository: string): Promise<Rendering> {
  const inRepository = <T extends { source?: string }>(item: T): T =>
    item.source === undefined ? item : { ...item, source: `${repository}//${item.source}` };
  try {
    return await renderManaged(job, inRepository);
  } catch (error) {
    if (!(error instanceof Fault) && (!(error instanceof TrueupError) || error.code === 'interrupted')) throw error;
    const problem: Problem = error instanceof Fault ? await job.data.problemOf(error) : inRepository(problemOf(error));
    return { resources: [], errors: [problem], warnings: [] };
  }
}
