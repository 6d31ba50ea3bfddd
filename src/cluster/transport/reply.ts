import type { IncomingHttpHeaders } from 'node:http';
import { parseJson } from '../../manifest/json.js';
import { at, isObject, type JsonObject, listAt, numberAt, stringAt } from '../../model/json.js';
import { ApiError } from '../types.js';
import { NetworkError, type Response } from './exchange.js';
import type { Expectation } from './round-tripper.js';

/** Undefined unless the text is a JSON object. */
export function objectIn(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function errorOfStatus(status: JsonObject, code = numberAt(status, 'code') ?? 500): ApiError {
  const causes = listAt(status, 'details', 'causes').map((cause) => ({
    field: stringAt(cause, 'field'),
    reason: stringAt(cause, 'reason'),
    message: stringAt(cause, 'message'),
  }));
  return new ApiError(code, stringAt(status, 'reason') ?? '', stringAt(status, 'message') || `HTTP ${code}`, causes);
}

/** What is not a Status comes from a proxy, or from a path that the server does not serve. */
export function errorOfReply(code: number, text: string): ApiError {
  const status = statusIn(text);
  if (status) return errorOfStatus(status, code);
  return new ApiError(code, code === 500 ? 'InternalError' : '', describeReply(code, text));
}

/** The server's value or refusal. A reply that is not the server's is a NetworkError, like no reply at all. */
export async function interpret(
  { status: code, headers }: Pick<Response, 'status' | 'headers'>,
  text: string,
  expected: Expectation,
): Promise<JsonObject | ApiError | NetworkError> {
  if (code < 300) {
    const value = expected.isText ? { text } : objectIn(text);
    if (value && expected.isAnswer(value)) return value;
    // Not quoted, since it may be half of a Secret.
    return new NetworkError(
      'broken',
      `its reply (HTTP ${code}) is not an API object; is this a Kubernetes API server?`,
    );
  }
  const status = statusIn(text);
  // Callers act on these as facts about an object: it is gone, it exists, its version has expired.
  const isTheServers =
    code === 404 ? await expected.isNotFound(status, headers) : code >= 400 && (status || ![409, 410].includes(code));
  if (isTheServers) return errorOfReply(code, text);
  const said = describeReply(code, stringAt(status, 'message') ?? text);
  return new NetworkError('broken', `something other than the API server answered (${said})`);
}

function statusIn(text: string): JsonObject | undefined {
  const body = objectIn(text);
  return at(body, 'kind') === 'Status' ? body : undefined;
}

function describeReply(code: number, text: string): string {
  const excerpt = text
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, 200);
  return `HTTP ${code}${excerpt && `: ${excerpt}`}`;
}

export function warningsOf({ warning }: IncomingHttpHeaders): string[] {
  if (!warning) return [];
  const text = Buffer.from(warning, 'latin1').toString();
  return [...text.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}
