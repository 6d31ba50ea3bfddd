// The saas files of a tree, as a list of what is deployed where.
import { groupBy, once, remember } from '../../../model/memo.js';
import { attempt, Fault, ifValid, within } from '../data/fault.js';
import type { DataFile } from '../data/files.js';
import type { Data } from '../data/load.js';
import { type Namespace, SCHEMA } from '../data/schemas.js';
import { type Context, type Fields, flag, type Read, record } from '../data/shapes.js';
import { saasDeploy } from '../integrations/saas-deploy.js';
import { appName } from '../names.js';
import {
  type Environment,
  environment,
  REFERRED,
  type ResourceTemplate,
  SAAS_SCHEMA,
  type SaasFile,
  type SaasSettings,
  saasFile,
  settings,
  type Target,
} from './schemas.js';
import { selectNamespaces } from './selector.js';

/** One target of a resource template, in one namespace. Each becomes an app. */
export interface Deployment {
  /** The app's. */
  name: string;
  file: SaasFile;
  template: ResourceTemplate;
  target: Target;
  namespace: Namespace;
}

export interface Saas {
  files: SaasFile[];
  /** Disabled ones too. */
  deployments: Deployment[];
  /** Why some targets are not among them. `file` is the saas file, wherever the fault lies. */
  unlisted: { file: SaasFile; fault: Fault }[];
  /** The files that may hold or name targets which are not among them. */
  doubtful: DataFile[];
  environmentOf(namespace: Namespace): Environment | undefined;
  settings(): SaasSettings | undefined;
}

/** `openshift-saas-deploy/NAMESPACE/SAAS-FILE/TEMPLATE`, and then the target's name if it has one. */
function nameOf({ file, template, target, namespace }: Omit<Deployment, 'name'>): string {
  return [appName(saasDeploy.name, namespace.name), file.name, template.name, target.name ?? []].flat().join('/');
}

export function saasFileOfApp(name: string): string | undefined {
  return name.split('/')[2];
}

/** A target whose switches are broken counts as enabled, so that its app reports them. */
export function isDisabled({ target, namespace }: Deployment): boolean {
  return !!ifValid(() => target.disable || namespace.cluster.disable?.integrations.includes(saasDeploy.name));
}

/** Nothing is done with `faults`: a broken field is reported by the apps that read it. */
function contextFor(data: Data): Context {
  const namespaces = new Map(data.namespaces.map((namespace) => [namespace.place.file, namespace]));
  const documents = new Map<string, object>();
  const context: Context = {
    faults: [],
    resource: (path) => path,
    follow(ref, schema, place) {
      const refuse = (why: string, code: string): Fault => flag(context, place, `refers to ${ref}, ${why}`, code);
      const file = data.referredTo(ref);
      if (!file) throw refuse('which is not in data/', 'dangling-ref');
      if (file.fault) throw refuse(`which cannot be read: ${file.fault.message}`, file.fault.code);
      if (file.schema !== schema) throw refuse(`whose $schema is ${file.schema} and not ${schema}`, 'wrong-ref');
      if (schema !== SCHEMA.namespace) {
        const read = record(REFERRED.get(schema) ?? {});
        return remember(documents, file.path, () => read(file.raw, { file: file.path, path: [] }, context));
      }
      const namespace = namespaces.get(file.path);
      if (!namespace) throw refuse('whose name or cluster is broken', 'bad-data');
      return namespace;
    },
  };
  return context;
}

function namespacesOf(target: Target, data: Data): Namespace[] {
  const { namespace, namespaceSelector: selector, place } = target;
  if (namespace && !selector) return [namespace];
  if (namespace || !selector)
    throw new Fault('bad-data', 'a target must have either a namespace or a namespaceSelector', place);
  if (target.provider !== 'dynamic')
    throw new Fault('bad-data', 'a namespaceSelector needs "provider: dynamic"', within(place, 'namespaceSelector'));
  return selectNamespaces(selector.jsonPathSelectors, data);
}

/** A broken template or target leaves the others listed. */
function deploymentsIn(file: SaasFile, data: Data): (Deployment | Fault)[] {
  const each = <T, R>(items: () => (T | Fault)[], read: (item: T) => (R | Fault)[]): (R | Fault)[] =>
    [attempt(items)].flat().flatMap((item) => (item instanceof Fault ? item : attempt(() => read(item as T))));
  return each(
    () => file.resourceTemplates,
    (template) =>
      each(
        () => template.targets,
        (target) =>
          namespacesOf(target, data).map((namespace) => {
            const parts = { file, template, target, namespace };
            return { ...parts, name: nameOf(parts) };
          }),
      ),
  );
}

/** Two targets with one name would share an inventory, and prune each other's objects. */
function duplicatesIn(deployments: Deployment[]): Map<Deployment, Fault> {
  const groups = groupBy(deployments, ({ name, namespace }) => `${name} on ${namespace.cluster.name}`);
  const faults = new Map<Deployment, Fault>();
  for (const [what, group] of groups) {
    for (const [i, deployment] of group.length > 1 ? group.entries() : []) {
      const other = group[i === 0 ? 1 : 0]?.target.place.file;
      const message = `${what} is also defined in ${other}: give one of the two targets a name`;
      faults.set(deployment, new Fault('duplicate', message, deployment.target.place));
    }
  }
  return faults;
}

export function readSaas(data: Data): Saas {
  const context = contextFor(data);
  const all = [...data.files.values()];
  const documents = <F extends Fields>(schema: string, fields: F): Read<F>[] =>
    all.flatMap((file) =>
      !file.fault && file.schema === schema ? record(fields)(file.raw, { file: file.path, path: [] }, context) : [],
    );
  const files = documents(SAAS_SCHEMA.file, saasFile);
  const found = files.flatMap((file) => [...new Set(deploymentsIn(file, data))].map((item) => ({ file, item })));
  const sound = found.flatMap(({ item }) => (item instanceof Fault ? [] : item));
  const duplicates = duplicatesIn(sound.filter((deployment) => !isDisabled(deployment)));
  const unlisted = found.flatMap(({ file, item }) => {
    const fault = item instanceof Fault ? item : duplicates.get(item);
    return fault ? { file, fault } : [];
  });
  const faulty = new Set(unlisted.flatMap(({ file, fault }) => [file.place.file, fault.place.file]));
  const environments = new Map<string, Environment>();
  return {
    files,
    deployments: sound.filter((deployment) => !duplicates.has(deployment)),
    unlisted,
    doubtful: all.filter(({ path, fault, text }) => faulty.has(path) || (fault && text.includes('/saas-file-'))),
    environmentOf: ({ environment: found }) =>
      found && remember(environments, found.place.file, () => record(environment)(found.raw, found.place, context)),
    settings: once(() => {
      // It may hold rules that block images.
      const broken = all.find(({ fault, text }) => fault && text.includes(SAAS_SCHEMA.settings))?.fault;
      if (broken) throw broken;
      return documents(SAAS_SCHEMA.settings, settings)[0];
    }),
  };
}
