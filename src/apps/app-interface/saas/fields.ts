// The fields of a saas file that forbid a deployment, or that need something which trueup lacks.
import { at, stringAt } from '../../../model/json.js';
import { Fault, within } from '../data/fault.js';
import type { Data } from '../data/load.js';
import type { Deployment } from './deployments.js';

/** They only report on a deployment, or tune the job that ran it. */
const IGNORED_IN_FILE = {
  pipelinesProvider: 'trueup runs no Tekton pipeline',
  deployResources: 'trueup runs no Tekton pipeline',
  timeout: 'the limit is timeout under [app_interface]',
  publishJobLogs: 'no logs of Jobs are kept',
  slack: "use the daemon's notifications",
  authentication: 'logins come from [[remotes]]',
  takeover: 'objects that git does not declare are not deleted',
};

const IGNORED_IN_PROMOTION = {
  auto: 'nothing opens merge requests, so change ref in git',
  schedule: "it times only automatic promotions; use the daemon's windows",
  redeployOnPublisherConfigChange: 'nothing opens merge requests',
  promotion_data: "the publishers' commit is checked, and not their settings",
};

/** One warning, as a Fault for its place. */
export function ignoredFields({ file, target }: Deployment): Fault | undefined {
  const named = [
    ...Object.entries(IGNORED_IN_FILE).filter(([key]) => at(file.raw, key)),
    ...(file.raw.compare === false ? [['compare', 'only what differs is applied']] : []),
    ...(target.upstream ? [['upstream', 'trueup asks no Jenkins, and waits only for the images of a commit']] : []),
    ...Object.entries(IGNORED_IN_PROMOTION)
      .filter(([key]) => at(target.raw, 'promotion', key))
      .map(([key, why]) => [`promotion.${key}`, why]),
  ].map(([key, why]) => `${key} (${why})`);
  if (named.length === 0) return undefined;
  return new Fault('unsupported-field', `not acted on: ${named.join('; ')}`, target.place);
}

function isInApp({ file, namespace }: Deployment, data: Data): boolean {
  const fileAt = (ref: string | undefined): string | undefined => ref && data.referredTo(ref)?.path;
  const own = fileAt(stringAt(namespace.raw, 'app', '$ref'));
  return !!own && [file.app?.place.file, fileAt(stringAt(file.app?.raw, 'parentApp', '$ref'))].includes(own);
}

/** A field that holds a deployment back is never skipped: what it guards against would go out. */
export function refuseFields(deployment: Deployment, data: Data): void {
  const { file, target } = deployment;
  if (target.slos.length > 0) {
    const message = 'slos holds a deployment back while an SLO is missed, and trueup asks no Prometheus. Remove it';
    throw new Fault('unsupported-field', message, within(target.place, 'slos'));
  }
  if (file.validateTargetsInApp && !isInApp(deployment, data)) {
    const message = "with validateTargetsInApp, the namespace must belong to the saas file's app or to its parent";
    throw new Fault('not-managed', message, target.place);
  }
}
