// `npm run test:servers`: keeps the shared API servers up, so that test runs need not start their own.
import { rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const outfile = resolve('.cache/test-servers.mjs');
const entryPoints = ['test/support/servers.ts'];
await build({ entryPoints, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
const { startSharedServers } = await import(pathToFileURL(outfile));
const { servers, stop } = await startSharedServers();

const file = resolve(process.argv[2] ?? '.cache/test-servers.json');
writeFileSync(file, JSON.stringify(servers), { mode: 0o600 });
console.log(`export TRUEUP_TEST_SERVERS=${file}`);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop().then(() => rmSync(file)));
