import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  { name: 'validate', summary: 'Check every app for errors, with no cluster', load: () => import('./validate.js') },
  { name: 'render', summary: 'Print the objects that git asks for', load: () => import('./render.js') },
  {
    name: 'diff',
    summary: 'Compare two commits, or rehearse the step between them, with no cluster or keys',
    load: () => import('./diff.js'),
  },
  {
    name: 'export-rules',
    summary: "Print a cluster's CRDs, policies and version, for diff --rehearse",
    load: () => import('./export-rules.js'),
  },
];
