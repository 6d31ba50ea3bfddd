import { Argument, Option } from 'commander';
import { UsageError } from '../../model/problem.js';
import { safeName } from '../../report/safe.js';
import { type CommandSpec, EXIT } from '../command.js';
import { SCRIPTS } from './scripts.js';
import { suggest } from './suggest.js';

export default {
  define(command) {
    command
      .addArgument(new Argument('<shell>', 'the shell that will read the script').choices(Object.keys(SCRIPTS)))
      .addOption(new Option('--suggest').hideHelp())
      .allowExcessArguments();
  },
  examples: [
    'trueup completion bash > ~/.local/share/bash-completion/completions/trueup',
    'trueup completion zsh > "${fpath[1]}/_trueup"',
    'trueup completion fish > ~/.config/fish/completions/trueup.fish',
  ],
  outputs: ['text'],
  async run(cli, command) {
    const [shell, ...words] = command.args as [keyof typeof SCRIPTS, ...string[]];
    if (!command.opts().suggest) {
      if (words.length) throw new UsageError('usage', 'completion takes one shell');
      cli.print(SCRIPTS[shell]);
      return EXIT.done;
    }
    const candidates = await suggest(cli.groups, words, shell, async (kind, file = cli.configFile) =>
      (await import('./names.js')).namesIn(file, kind),
    );
    if (candidates.length)
      cli.print(
        candidates.map(({ word, description = '' }) => `${safeName(word)}\t${description}`.trimEnd()).join('\n'),
      );
    return EXIT.done;
  },
} satisfies CommandSpec;
