import type { IncomingHttpHeaders } from 'node:http';
import { parseJson } from '../../manifest/json.js';
import { at, isObject, type JsonObject, listAt, numberAt, stringAt } from '../../model/json.js';
import { ApiError } from '../types.js';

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
  const body = objectIn(text);
  if (body && at(body, 'kind') === 'Status') return errorOfStatus(body, code);
  const excerpt = text
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, 200);
  return new ApiError(code, code === 500 ? 'InternalError' : '', `HTTP ${code}${excerpt && `: ${excerpt}`}`);
}

export function warningsOf({ warning }: IncomingHttpHeaders): string[] {
  if (!warning) return [];
  const text = Buffer.from(warning, 'latin1').toString();
  return [...text.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}
