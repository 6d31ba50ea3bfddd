// What the soak takes from TypeScript. rig.mjs bundles it.
export { startSandbox } from '../../src/sandbox/index.js';
export { podStatus } from '../../src/sandbox/pod-status.js';
export { findControlPlane } from '../../src/sandbox/programs.js';
export { Admin } from '../admin.js';
export { ONE_APP, Site } from '../site.js';
export { configMap, fileOf, pathOf, SERVICES, service, standardFiles } from '../workload.js';
