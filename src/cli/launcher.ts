#!/usr/bin/env node

// Loading even the command list doubles Node's start-up time, so the build records what main.cjs says to these flags.
declare const ANSWERS: [flag: string, output: string][];
/** The Node that compiled main.bytecode, and the CRC of main.cjs followed by that file. */
declare const COMPILED: { by: string; crc: number };

// An import statement would load every lazy part of these modules, also for the recorded answers.
const builtin = process.getBuiltinModule;

function answered(args: string[]): boolean {
  const output = args.length === 1 && new Map(ANSWERS).get(args[0] ?? '');
  if (!output) return false;
  try {
    builtin('node:fs').writeFileSync(1, output);
    return true;
  } catch {
    // main.cjs knows what to make of a closed pipe or a full disk.
    return false;
  }
}

/** V8 trusts bytecode that is damaged, or made from another source of the same length. */
function bytecodeFor(source: Buffer): Buffer | undefined {
  if (COMPILED.by !== `${process.version} ${process.platform} ${process.arch}`) return undefined;
  try {
    const bytecode = builtin('node:fs').readFileSync(new URL('main.bytecode', import.meta.url));
    const { crc32 } = builtin('node:zlib');
    return crc32(bytecode, crc32(source)) === COMPILED.crc ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

/** main.cjs is one function expression, since only a script can be given its bytecode. */
function launch(): void {
  const filename = builtin('node:url').fileURLToPath(new URL('main.cjs', import.meta.url));
  const source = builtin('node:fs').readFileSync(filename);
  const script = new (builtin('node:vm').Script)(source.toString(), { filename, cachedData: bytecodeFor(source) });
  script.runInThisContext()(builtin('node:module').createRequire(filename), import.meta.url);
}

if (!answered(process.argv.slice(2))) launch();

export {};
