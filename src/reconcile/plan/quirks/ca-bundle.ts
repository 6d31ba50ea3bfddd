import { at, listAt, type Path, stringAt } from '../../../model/json.js';
import { expand, withValue } from '../../../model/paths.js';
import type { Resource } from '../../../model/resource.js';
import type { Quirk } from './types.js';

const PLACES: Path[] = [
  ['webhooks', '*', 'clientConfig', 'caBundle'],
  ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'],
  ['spec', 'caBundle'],
];

function isPlaceholder(bundle: string | undefined): boolean {
  return !Buffer.from(bundle ?? '', 'base64').includes('-----BEGIN');
}

function livePath(path: Path, body: Resource, live: Resource | undefined): Path {
  if (path[0] !== 'webhooks') return path;
  const name = at(body, ...path.slice(0, 2), 'name');
  return path.with(
    1,
    listAt(live, 'webhooks').findIndex((webhook) => at(webhook, 'name') === name),
  );
}

/** A placeholder would wipe the injected certificate, and keeps a new CRD from being established. */
export const injectedCa: Quirk = {
  name: 'an injected caBundle stays',
  kinds:
    /^(\w+WebhookConfiguration\.admissionregistration|CustomResourceDefinition\.apiextensions|APIService\.apiregistration)\.k8s\.io$/,
  keeps: PLACES,
  adjust(body, { live, controllerOf }) {
    const asksForInjection = Object.keys(body.metadata.annotations ?? {}).some((key) => /inject-ca/.test(key));
    const paths = PLACES.flatMap((place) => expand(body, place)).filter(
      (path) =>
        isPlaceholder(stringAt(body, ...path)) || (asksForInjection && controllerOf(livePath(path, body, live))),
    );
    if (paths.length === 0) return undefined;
    return {
      body: paths.reduce((result, path) => withValue(result, path, undefined), body),
      note: 'The caBundle is left to its injector.',
    };
  },
};
