// The other end of warm.ts: runs the CLI once for each message, as if it were a new process.
import { createRequire } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';

const [bundle, marker] = process.argv.slice(2);
const evaluate = createRequire(import.meta.url)(bundle);
const { exit, stdout, stderr } = process;
const listeners = () =>
  [process, stdout, stderr].flatMap((from) =>
    from.eventNames().flatMap((name) => from.rawListeners(name).map((listener) => ({ from, name, listener }))),
  );
const handles = () => process.getActiveResourcesInfo().filter((kind) => kind !== 'Immediate').length;

process.on('disconnect', () => exit());
process.on('message', async ({ args, cwd, env }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, bundle, ...args];
  const [own, idle] = [new Set(listeners().map(({ listener }) => listener)), handles()];
  const status = await new Promise((resolve) => {
    process.exit = resolve;
    evaluate();
  });
  await nextTurn();
  await nextTurn();
  const added = listeners().filter(({ listener }) => !own.has(listener));
  // Only a real exit ends what the command left running.
  if (handles() > idle || added.some(({ name }) => name === 'exit')) exit(status);
  for (const { from, name, listener } of added) from.off(name, listener);
  for (const stream of [stdout, stderr]) stream.write(`${marker}${status}\n`);
});
