// A resource template's objects, from its repository at one commit.
import { AppBudget } from '../../../manifest/limits.js';
import { loadManifests } from '../../../manifest/load.js';
import { PYYAML } from '../../../manifest/pyyaml.js';
import type { Rendering, ResolveRequest } from '../../../model/app.js';
import type { Json, JsonObject } from '../../../model/json.js';
import type { Pin } from '../../../model/pin.js';
import { filesIn, joinInside, locate, missingPath, readOne, type TreeNode } from '../../../render/files.js';
import { prepare } from '../../../render/index.js';
import { CHART, isManifestName, namesIn } from '../../../render/markers.js';
import { type Parameter, processTemplate, readTemplate } from '../../../render/openshift-template.js';
import { failed, merged } from '../../../render/rendering.js';
import type { RenderServices } from '../../../render/types.js';
import type { Fetcher } from '../../../sources/fetcher.js';
import type { Tree } from '../../../sources/tree.js';
import { Fault, within } from '../data/fault.js';
import type { Data } from '../data/load.js';
import type { Secrets } from '../providers/secrets.js';
import type { Deployment, Saas } from './deployments.js';
import { pinImage } from './images.js';
import { parametersOf, textOf } from './parameters.js';

const HASH_LENGTH = 7;
/** What `helm template` calls a release that is given no name, as qontract-reconcile gives none. */
const RELEASE = 'release-name';

export interface Job {
  deployment: Deployment;
  saas: Saas;
  data: Data;
  /** The resource template's repository. */
  tree: Tree;
  fetcher: Fetcher;
  secrets: Secrets;
  services: RenderServices;
  request: ResolveRequest;
}

/** The start of the commit, as images are tagged with it. */
export function commitTag({ deployment, saas, tree }: Job): string {
  return tree.commit.slice(0, deployment.template.hash_length ?? saas.settings()?.hashLength ?? HASH_LENGTH);
}

function wrongPath({ deployment: { template } }: Job, why: string): Fault {
  const message = `the provider ${template.provider} needs ${why}, and ${template.path} is none`;
  return new Fault('missing-path', message, within(template.place, 'path'));
}

function imageTagOf(job: Job, given: Map<string, Parameter>): Parameter {
  const { file } = job.deployment;
  if (!file.use_channel_in_image_tag) return { value: commitTag(job) };
  const channel = given.get('CHANNEL');
  if (channel) return { ...channel, value: `${channel.value}-${commitTag(job)}` };
  const message = 'use_channel_in_image_tag needs the parameter CHANNEL';
  throw new Fault('missing-parameter', message, within(file.place, 'use_channel_in_image_tag'));
}

/** Adds REPO_DIGEST and IMAGE_DIGEST, if the template declares them and nobody gives them. */
async function addDigests(job: Job, given: Map<string, Parameter>, declared: string[]): Promise<Pin[]> {
  const wanted = ['REPO_DIGEST', 'IMAGE_DIGEST'].filter((name) => declared.includes(name) && !given.has(name));
  if (wanted.length === 0) return [];
  const { place } = job.deployment.target;
  const [repository, tag] = [given.get('REGISTRY_IMG'), given.get('IMAGE_TAG')];
  if (!repository || !tag || repository.secret || tag.secret) {
    const message = `${wanted[0]} needs the parameter REGISTRY_IMG, and neither that nor IMAGE_TAG may be a secret`;
    throw new Fault('missing-parameter', message, place);
  }
  const pin = await pinImage({ repository: repository.value, tag: tag.value, place }, job);
  for (const name of wanted)
    given.set(name, { value: `${name === 'REPO_DIGEST' ? `${repository.value}@` : ''}${pin.digest}` });
  return [pin];
}

async function fromTemplate(job: Job, { file }: TreeNode): Promise<Rendering> {
  if (!file) throw wrongPath(job, 'a file');
  const template = await readTemplate(await readOne(job.tree, file), file.path, PYYAML);
  const given = new Map<string, Parameter>([['COMMIT_SHA', { value: job.tree.commit }]]);
  for (const [name, { value, withoutSecrets }] of await parametersOf(job))
    given.set(name, { value: textOf(value), secret: withoutSecrets !== undefined });
  if (!given.get('IMAGE_TAG')?.value) given.set('IMAGE_TAG', imageTagOf(job, given));
  const pins = await addDigests(job, given, template.declared);
  return merged([await processTemplate(template, given), { pins }]);
}

/** qontract-reconcile reads every file, whatever its name. One that is not named as a manifest may be anything else. */
async function fromDirectory(job: Job, node: TreeNode): Promise<Rendering> {
  if (node.file) throw wrongPath(job, 'a folder');
  const budget = new AppBudget();
  const files = await filesIn(job.tree, node, (name) => /\.(md|png|svg|jpe?g)$/i.test(name));
  const parts = await Promise.all(
    files.map(async ({ name, entry }) => {
      const rendering = await loadManifests(await readOne(job.tree, entry), entry.path, budget, PYYAML);
      return isManifestName(name) || rendering.resources.length > 0 ? rendering : {};
    }),
  );
  return budget.exceeded ? failed(budget.exceeded) : merged(parts);
}

/** As a bare `helm template`, so that a chart gives the objects that it gave qontract-reconcile. */
async function fromChart(job: Job, node: TreeNode): Promise<Rendering> {
  if (namesIn(node, [CHART]).length === 0) throw wrongPath(job, `a folder with a ${CHART}`);
  const { deployment, tree, fetcher, secrets, request } = job;
  const parameters = [...(await parametersOf(job))];
  const hidden = parameters.filter(([, { withoutSecrets }]) => withoutSecrets !== undefined);
  const valuesOf = (some: typeof parameters): JsonObject =>
    Object.fromEntries(some.map(([name, { value }]) => [name, value]));
  const set = valuesOf(parameters.filter((each) => !hidden.includes(each)));
  const id: Json = hidden.map(([name, { withoutSecrets = '' }]) => [name, withoutSecrets]);
  const chart = await prepare({
    ...job.services,
    tree,
    fetcher,
    path: node.real,
    namespace: deployment.namespace.name,
    include: [],
    exclude: [],
    app: {
      name: deployment.name,
      helm: { release: RELEASE, values: [], set, crds: 'skip', asTemplate: true, pyyaml: true, repositories: [] },
      renamed: false,
      fromAppSet: false,
    },
    secretValues: hidden.length > 0 ? { values: valuesOf(hidden), id } : undefined,
    keys: { use: secrets.sealed ? 'sealed' : 'none' },
    releaseHost: request.releaseHost,
  });
  return merged([{ pins: chart.pins }, await chart.render()]);
}

const PROVIDERS = { 'openshift-template': fromTemplate, directory: fromDirectory, helm: fromChart };

export async function provide(job: Job): Promise<Rendering> {
  const { template } = job.deployment;
  const path = joinInside('', template.path.replace(/^\/+/, ''));
  const node = await locate(job.tree, path);
  if (node) return PROVIDERS[template.provider](job, node);
  const { code, message } = await missingPath(job.tree, path);
  throw new Fault(code, message, within(template.place, 'path'));
}
