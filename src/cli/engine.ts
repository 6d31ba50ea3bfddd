import { setFlagsFromString } from 'node:v8';

// A V8 that does not know a flag complains on stderr, so later ones keep their defaults until they have been tried.
const NEWEST_NODE = 24;
const NODE = Number.parseInt(process.versions.node, 10);

// Left alone, V8 lets garbage double the memory of a large sync.
const ALWAYS = ['--heap-growing-percent=40'];
// A service trades more collecting for less memory still.
const SERVICE = ['--semi-space-growth-factor=1'];
// A command ends too soon to earn back the compiler's dearest work, or a young heap that grows by steps.
// On Node 24 that heap would grow far larger than it needs to be.
const COMMAND = ['--no-turbo-inlining', ...(NODE <= 22 ? ['--semi-space-growth-factor=16'] : [])];

export function tuneEngine(service?: boolean): void {
  if (NODE > NEWEST_NODE) return;
  for (const flag of [...ALWAYS, ...(service ? SERVICE : COMMAND)]) setFlagsFromString(flag);
}
