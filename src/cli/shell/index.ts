import type { CommandEntry } from '../command.js';

export const commands: CommandEntry[] = [
  {
    name: 'completion',
    summary: 'print a completion script for bash, zsh or fish',
    load: () => import('./completion.js'),
  },
  { name: 'help', summary: "show a command's flags and examples", load: () => import('./help.js') },
];
