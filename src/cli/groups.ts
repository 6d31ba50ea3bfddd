import type { CommandGroup } from './command.js';
import { commands as daemon } from './daemon/index.js';
import { commands as inspect } from './inspect/index.js';
import { commands as integrations } from './integrations/index.js';
import { commands as operate } from './operate/index.js';
import { commands as reconcile } from './reconcile/index.js';
import { commands as setup } from './setup/index.js';
import { commands as shell } from './shell/index.js';

/** Every command, in the order of the help. */
export const GROUPS: CommandGroup[] = [
  { title: 'Reconcile', commands: [...reconcile, ...daemon] },
  { title: 'Inspect', commands: inspect },
  { title: 'Operate', commands: operate },
  { title: 'App-interface', commands: integrations },
  { title: 'Set up', commands: [...setup, ...shell] },
];
