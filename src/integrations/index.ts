import { listManifests } from './manifests/index.js';
import type { Lister } from './types.js';

export const listApps: Lister = listManifests;
