import { didYouMean } from '../../../model/suggest.js';
import { within } from './fault.js';
import {
  bool,
  type Fields,
  flag,
  object,
  oneOf,
  optional,
  or,
  type Read,
  record,
  type Shape,
  secretVersion,
  strings,
  text,
} from './shapes.js';

const resourceFile: Shape<string> = (value, place, context) => context.resource(text(value, place, context), place);

const PROVIDERS = {
  resource: { path: resourceFile, validate_json: bool },
  'resource-template': {
    path: resourceFile,
    type: or(oneOf('jinja2', 'extracurlyjinja2'), 'jinja2' as const),
    variables: or(object, {}),
  },
  'vault-secret': {
    path: text,
    version: secretVersion,
    name: optional(text),
    type: or(text, 'Opaque'),
    labels: strings,
    annotations: strings,
  },
  route: { path: resourceFile, vault_tls_secret_path: optional(text), vault_tls_secret_version: secretVersion },
  'prometheus-rule': {
    path: resourceFile,
    type: or(oneOf('resource', 'resource-template-jinja2', 'resource-template-extracurlyjinja2'), 'resource' as const),
    variables: or(object, {}),
  },
} satisfies Record<string, Fields>;

export type Provider = keyof typeof PROVIDERS;

/** An item of `openshiftResources`. */
export type Entry<P extends Provider = Provider> = { [K in P]: Read<(typeof PROVIDERS)[K]> & { provider: K } }[P];

export const entry: Shape<Entry> = (value, place, context) => {
  const provider = text(object(value, place, context).provider, within(place, 'provider'), context);
  if (!Object.hasOwn(PROVIDERS, provider)) {
    const known = Object.keys(PROVIDERS);
    const hint = didYouMean(provider, known) || `; use ${known.join(', ')}`;
    throw flag(context, within(place, 'provider'), `"${provider}" is not supported${hint}`, 'unsupported-provider');
  }
  return record({ ...PROVIDERS[provider as Provider], provider: text })(value, place, context) as Entry;
};
