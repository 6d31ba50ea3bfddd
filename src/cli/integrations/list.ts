import { INTEGRATIONS } from '../../apps/app-interface/integrations/index.js';
import { table } from '../../report/table.js';
import { type CommandSpec, EXIT } from '../command.js';

export default {
  define() {},
  examples: ['trueup integrations', 'trueup integrations --output json'],
  async run(cli) {
    const integrations = INTEGRATIONS.map(({ name, per, summary }) => ({ name, per, summary }));
    const rows = integrations.map(({ name, per, summary }) => [name, per, summary]);
    cli.show({ json: { integrations }, text: (colour) => table(['name', 'per', 'summary'], rows, colour) });
    return EXIT.done;
  },
} satisfies CommandSpec;
