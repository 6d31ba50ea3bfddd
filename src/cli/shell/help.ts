import { type CommandSpec, EXIT } from '../command.js';
import { createProgram, loadCommand } from '../program.js';

export default {
  define: (command) => command.argument('[command]', 'default: list every command'),
  examples: ['trueup help', 'trueup help sync'],
  outputs: ['text'],
  async run(cli, { args: [name] }) {
    const program = createProgram(cli.groups, cli.print);
    (name === undefined ? program : (await loadCommand(program, cli.groups, name)).command).outputHelp();
    return EXIT.done;
  },
} satisfies CommandSpec;
