import { INTEGRATIONS } from '../../apps/app-interface/integrations/index.js';
import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  {
    name: 'integrations',
    summary: 'list the integrations, in the order that sync runs them',
    load: () => import('./list.js'),
  },
  ...INTEGRATIONS.map((integration) => ({
    name: integration.name,
    summary: integration.summary,
    load: async () => ({ default: (await import('./integration.js')).commandFor(integration) }),
  })),
  {
    name: 'openshift-resources-annotate',
    summary: 'hand a live object to openshift-resources',
    load: () => import('./annotate.js'),
  },
  {
    name: 'run-integration',
    summary: 'run one integration in a loop, set by environment variables',
    service: true,
    load: () => import('./run-integration.js'),
  },
];
