import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  {
    name: 'sync',
    summary: 'Make the clusters match git, or with --dry-run show what that takes',
    load: () => import('./sync.js'),
  },
  { name: 'annotate', summary: 'Hand a live object to an app', load: () => import('./annotate.js') },
  {
    name: 'uninstall',
    summary: 'Delete or release the objects of an app that is no longer configured',
    load: () => import('./uninstall.js'),
  },
];
