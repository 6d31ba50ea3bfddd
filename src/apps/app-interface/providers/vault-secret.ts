import { posix } from 'node:path';
import type { Desired } from '../../../model/app.js';
import { TrueupError } from '../../../model/problem.js';
import type { Entry } from '../data/providers.js';
import type { Secrets } from './secrets.js';

const ENCODED = /_qb64$/i;
// qontract-reconcile adds this key to the secrets that it writes, and leaves it out of a Secret.
const UPDATED_AT = 'external-resources/updated_at';

function dataOf(path: string, values: Map<string, Buffer>): Map<string, string> {
  const data = new Map<string, string>();
  for (const [written, value] of values) {
    if (written === UPDATED_AT) continue;
    const refuse = (why: string): TrueupError =>
      new TrueupError('bad-secret', `the key "${written}" of "${path}" ${why}`);
    const key = written.replace(ENCODED, '');
    const encoded = key === written ? value.toString('base64') : value.toString().replace(/\s/g, '');
    if (!/^[-._a-zA-Z0-9]+$/.test(key)) throw refuse('must be made of letters, digits, "-", "_" and "."');
    if (encoded.length % 4 || !/^[A-Za-z0-9+/]*={0,2}$/.test(encoded)) throw refuse('is not base64');
    if (data.has(key)) throw refuse('is there both with and without _qb64');
    data.set(key, encoded);
  }
  return data;
}

export function vaultSecret(entry: Entry<'vault-secret'>, secrets: Secrets): Desired {
  const { path, version, name = posix.basename(path), type, labels, annotations } = entry;
  const marks = Object.entries({ labels, annotations }).filter(([, given]) => Object.keys(given).length > 0);
  return {
    source: entry.place.file,
    resource: {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, ...Object.fromEntries(marks) },
      type,
      data: Object.fromEntries(dataOf(path, secrets.all(path, version))),
    },
  };
}
