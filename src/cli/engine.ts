import { setFlagsFromString } from 'node:v8';

// A V8 that does not know a flag complains on stderr, so later ones keep their defaults until they have been tried.
const NEWEST_NODE = 24;

/** Left alone, V8 lets garbage double the memory of a large sync. A service trades more collecting for less still. */
export function keepHeapSmall(service?: boolean): void {
  if (Number.parseInt(process.versions.node, 10) > NEWEST_NODE) return;
  if (service) setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=40');
}
