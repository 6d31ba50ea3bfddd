import type { Json } from '../../../model/json.js';

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A Kubernetes quantity as a number; 0 when it is none, since the server has the last word on those. */
export function quantity(value: Json | undefined): number {
  const [, digits, suffix = ''] = /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)$/.exec(String(value)) ?? [];
  const scale = BINARY.includes(suffix)
    ? 1024 ** (BINARY.indexOf(suffix) + 1)
    : DECIMAL.includes(suffix)
      ? 1000 ** (DECIMAL.indexOf(suffix) - 3)
      : 0;
  return Number(digits) * scale || 0;
}
