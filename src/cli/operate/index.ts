import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  { name: 'status', summary: "Show each app's commit, state and health", load: () => import('./status.js') },
  { name: 'history', summary: "List an app's syncs, or a workload's revisions", load: () => import('./history.js') },
  { name: 'blame', summary: 'Show who set each field of a live object', load: () => import('./blame.js') },
  { name: 'set-env', summary: "Change a workload's environment in git, and sync", load: () => import('./set-env.js') },
  { name: 'set-image', summary: "Change a workload's images in git, and sync", load: () => import('./set-image.js') },
  {
    name: 'promote',
    summary: "Give an app another one's healthy images and charts",
    load: () => import('./promote.js'),
  },
  {
    name: 'rollback',
    summary: 'Take an app or a workload back to an earlier version',
    load: () => import('./rollback.js'),
  },
  { name: 'approve', summary: 'Show the plan that waits, and approve it', load: () => import('./approve.js') },
  { name: 'suspend', summary: 'Leave an app, an object or everything alone', load: () => import('./suspend.js') },
  { name: 'resume', summary: 'End a suspension or a rollback --hold', load: () => import('./resume.js') },
];
