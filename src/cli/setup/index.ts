import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  { name: 'init', summary: 'write a config.toml for this repository', load: () => import('./init/command.js') },
  { name: 'demo', summary: 'take a tour on a throwaway control plane', load: () => import('./demo/command.js') },
  { name: 'sandbox', summary: 'run an empty local control plane', load: () => import('./sandbox.js') },
  {
    name: 'bootstrap',
    summary: 'print the manifests that run trueup in a cluster',
    load: () => import('./bootstrap/command.js'),
  },
];
