import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  {
    name: 'daemon',
    summary: 'keep syncing: on a schedule, on webhooks and on drift',
    service: true,
    load: () => import('./daemon.js'),
  },
];
