import type { TargetIntegration } from '../integration.js';
import { resources } from './resources.js';

export const saasDeploy: TargetIntegration = {
  name: 'openshift-saas-deploy',
  summary: 'deploy the targets of saas files from other repositories',
  optIn: true,
  per: 'target',
  after: [...resources.after, resources],
};
