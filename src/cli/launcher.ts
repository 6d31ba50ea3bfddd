#!/usr/bin/env node

// Loading even the command list doubles Node's start-up time, so the build records what main.js says to these flags.
declare const ANSWERS: [flag: string, output: string][];

function answered(args: string[]): boolean {
  const output = args.length === 1 && new Map(ANSWERS).get(args[0] ?? '');
  if (!output) return false;
  try {
    process.getBuiltinModule('node:fs').writeFileSync(1, output);
    return true;
  } catch {
    // main.js knows what to make of a closed pipe or a full disk.
    return false;
  }
}

if (!answered(process.argv.slice(2))) await import('./main.js');

export {};
