// What `--saas-file-name` and `--env-name` leave of a run.
import type { AppRef } from '../../../model/app.js';
import { type Problem, UsageError } from '../../../model/problem.js';
import { didYouMean } from '../../../model/suggest.js';
import { attempt, Fault, ifValid } from '../data/fault.js';
import { type Namespace, SCHEMA } from '../data/schemas.js';
import { namespaceOfApp } from '../names.js';
import type { Snapshot } from '../snapshot.js';
import { saasFileOfApp } from './deployments.js';
import type { SaasFile } from './schemas.js';

interface SaasRun {
  includes(app: AppRef): boolean;
  /** Whether an error of the listing may leave this run incomplete. */
  isAffectedBy(problem: Problem): boolean;
  /** Throws if the flags match no target. A broken file may hide one, so call it only without errors. */
  requireTargets(): void;
}

export function saasRun(snapshot: Snapshot, flags: { saasFileName?: string; envName?: string }): SaasRun {
  const { saasFileName, envName } = flags;
  const { data } = snapshot;
  const saas = snapshot.saas();
  const mayBeWanted = (file: SaasFile): boolean =>
    saasFileName === undefined || (ifValid(() => file.name) ?? saasFileName) === saasFileName;
  const environmentOf = (namespace: Namespace): string | Fault | undefined =>
    attempt(() => saas.environmentOf(namespace)?.name);
  const wanted = saas.deployments.filter(({ file }) => mayBeWanted(file));
  const selects = wanted.some(({ target }) => target.namespaceSelector);
  const isKnown = saas.files.some((file) => ifValid(() => file.name) === saasFileName);
  const faulty = new Set(saas.unlisted.filter(({ file }) => mayBeWanted(file)).map(({ fault }) => fault.place.file));
  const described = new Map(data.namespaces.map((each) => [`${each.cluster.name} ${each.name}`, each]));
  // A target whose environment cannot be read is kept: its app reports that, and applies nothing.
  const isInEnvironment = (namespace: Namespace | undefined): boolean => {
    const name = namespace && environmentOf(namespace);
    return envName === undefined || name === envName || name instanceof Fault;
  };
  return {
    includes: ({ name, cluster }) =>
      (saasFileName === undefined || saasFileOfApp(name) === saasFileName) &&
      isInEnvironment(described.get(`${cluster} ${namespaceOfApp(name)}`)),
    isAffectedBy({ code, source = '' }) {
      const file = data.files.get(source.replace(/:\d+$/, ''));
      if (!file) return code === 'name-collision';
      if (selects && data.unreadableNamespaces.includes(file) && file.text.includes(SCHEMA.namespace)) return true;
      const mayBeSaasFile = saas.doubtful.includes(file) || !file.text.includes('$schema');
      return faulty.has(file.path) || (!!file.fault && mayBeSaasFile && !isKnown);
    },
    requireTargets() {
      if (saasFileName !== undefined && !isKnown) {
        const names = saas.files.flatMap((file) => ifValid(() => file.name) ?? []);
        const message = `there is no saas file "${saasFileName}"${didYouMean(saasFileName, names)}`;
        throw new UsageError('unknown-saas-file', message);
      }
      if (envName === undefined || wanted.some(({ namespace }) => isInEnvironment(namespace))) return;
      const names = wanted.map(({ namespace }) => environmentOf(namespace)).filter((name) => typeof name === 'string');
      const message = `no target${saasFileName ? ` of "${saasFileName}"` : ''} is in the environment "${envName}"`;
      throw new UsageError('unknown-environment', `${message}${didYouMean(envName, new Set(names))}`);
    },
  };
}
