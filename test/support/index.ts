export { isDryRun, writes } from './audit.js';
export { privateCluster, sharedCluster } from './cluster.js';
export { eventually, eventuallyPasses } from './eventually.js';
export * from './manifests.js';
export { CLI, mustRun, ROOT, run, start, trueup } from './process.js';
export { faultProxy } from './proxy.js';
export { createRepo } from './repo.js';
export { defer, tempDir, unique, writeFiles } from './scratch.js';
export { createSite } from './site.js';
