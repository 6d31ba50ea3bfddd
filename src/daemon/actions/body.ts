import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import type { ActionName } from '../../config/daemon-sign-in.js';
import { faultsOf, keyName, wording } from '../../config/faults.js';
import { isObject } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { REQUESTS, type RequestOf } from './requests.js';

const MOST_BYTES = 16_384;

async function* limited(request: IncomingMessage): AsyncIterable<Buffer> {
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_BYTES) throw new TrueupError('too-large', `the body may hold at most ${MOST_BYTES} bytes`);
    yield chunk;
  }
}

/** A real run has the body of its plan, and that plan's token. */
export async function readBody<Name extends ActionName>(
  request: IncomingMessage,
  name: Name,
  isReal: boolean,
): Promise<{ body: RequestOf<Name>; plan?: string }> {
  const sent = await json(limited(request)).catch((error: unknown) => {
    if (!(error instanceof SyntaxError)) throw error;
  });
  if (!isObject(sent)) throw new TrueupError('bad-request', 'the body must be a JSON object');
  const { plan, ...rest } = sent;
  const { data, error } = REQUESTS[name].safeParse(isReal ? rest : sent, { error: wording });
  const faults = faultsOf(error?.issues ?? [], sent).map(
    ({ path, message }) => `${keyName(path) || 'the body'} ${message}`,
  );
  if (isReal && !(typeof plan === 'string' && plan))
    faults.push(`plan must be the token from /api/v1/actions/${name}/plan`);
  if (faults.length > 0) throw new TrueupError('bad-request', faults.join('; '));
  return { body: data as RequestOf<Name>, plan: plan as string | undefined };
}
