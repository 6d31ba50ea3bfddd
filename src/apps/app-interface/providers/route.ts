import { X509Certificate } from 'node:crypto';
import type { Desired } from '../../../model/app.js';
import { stringAt } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import { TrueupError } from '../../../model/problem.js';
import type { SecretAddress } from '../../../secrets/store.js';
import type { Secrets } from './secrets.js';

const TLS_KEYS = [
  'termination',
  'insecureEdgeTerminationPolicy',
  'certificate',
  'key',
  'caCertificate',
  'destinationCACertificate',
];

function isFor(certificate: string, host: string): boolean {
  try {
    return new X509Certificate(certificate).checkHost(host) !== undefined;
  } catch {
    return false;
  }
}

/** Fills in a Route's `spec.tls` from the store. */
export function withTls(route: Desired, { path, version }: SecretAddress, secrets: Secrets): Desired {
  const values = [...secrets.all(path, version)].filter(([key]) => TLS_KEYS.includes(key));
  const resource = values.reduce(
    (result, [key, value]) => withValue(result, ['spec', 'tls', key], value.toString()),
    route.resource,
  );
  const host = stringAt(resource, 'spec', 'host');
  const certificate = stringAt(resource, 'spec', 'tls', 'certificate');
  if (host && certificate && !isFor(certificate, host)) {
    throw new TrueupError('bad-secret', `the certificate at "${path}" is not one for ${host}`);
  }
  return { ...route, resource, secretAt: values.map(([key]) => `/spec/tls/${key}`) };
}
