import type { AppState, Health } from '../model/outcome.js';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 } as const;

export type Style = keyof typeof CODES;

/** Styles text that is already safe to print. */
export type Paint = (style: Style | undefined, text: string) => string;

export function painter(colour: boolean): Paint {
  return (style, text) => (colour && style && text ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
}

export const STATUS_STYLE: Record<AppState | Health, Style> = {
  synced: 'green',
  'out-of-sync': 'yellow',
  failed: 'red',
  blocked: 'yellow',
  'awaiting-approval': 'yellow',
  suspended: 'magenta',
  orphaned: 'magenta',
  healthy: 'green',
  progressing: 'yellow',
  paused: 'magenta',
  unknown: 'dim',
};
