import { type Client, hasStatus, type Reader } from '../../cluster/types.js';
import { stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { createState } from './create.js';
import { configMapAt, openStored, type StateLocation, signOutsName } from './location.js';

/** For each session of the dashboard that was ended early: when it would have expired, in milliseconds. */
export type SignOuts = Record<string, number>;

const SIGN_OUTS = 'sign-outs.json';
const VERSION = 1;
const ATTEMPTS = 8;

export function unexpired(signOuts: SignOuts): SignOuts {
  return Object.fromEntries(Object.entries(signOuts).filter(([, expiresAt]) => expiresAt > Date.now()));
}

export function openSignOuts(object: Resource | undefined): SignOuts {
  if (!object) return {};
  const what = `The list of sign-outs in ConfigMap ${object.metadata.namespace}/${object.metadata.name}`;
  return openStored<{ sessions: SignOuts }>(stringAt(object, 'data', SIGN_OUTS), what, VERSION).sessions;
}

export async function readSignOuts(reader: Reader, location: StateLocation): Promise<SignOuts> {
  return openSignOuts(await reader.get(configMapAt(location, signOutsName(location))));
}

/** Gives the cluster's list, after adding those of `known` that it lacks. A list that has expired whole is deleted. */
export async function mergeSignOuts(client: Client, location: StateLocation, known: SignOuts): Promise<SignOuts> {
  const target = configMapAt(location, signOutsName(location));
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const live = await client.get(target);
    const stored = openSignOuts(live);
    const sessions = unexpired({ ...stored, ...known });
    const ids = Object.keys(sessions);
    const isSpent = live && ids.length === 0;
    if (!isSpent && ids.every((id) => id in stored)) return sessions;
    const data = { [SIGN_OUTS]: JSON.stringify({ version: VERSION, sessions }) };
    if (!live) {
      // It has no state label, so that no pass has to read it.
      const metadata = { name: target.name, namespace: target.namespace };
      const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
      if (await createState((write) => client.send(write), body)) return sessions;
      continue;
    }
    try {
      const { uid = '', resourceVersion } = live.metadata;
      if (isSpent) await client.send({ verb: 'delete', target, uid, resourceVersion, propagation: 'Background' });
      else await client.send({ verb: 'merge-patch', target, body: { metadata: { resourceVersion }, data } });
      return sessions;
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
  }
  throw new TrueupError('conflict', 'Others keep changing the list of sign-outs.');
}
