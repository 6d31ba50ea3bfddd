import { painter } from '../../report/paint.js';
import { count } from '../../report/words.js';
import { type CommandSpec, EXIT } from '../command.js';
import { checked } from './checks.js';
import { defineChoice, defineNoDecrypt, entryOf, isSound, type Survey, survey, surveyProblemLines } from './offline.js';

function summaryOf(found: Survey): string {
  const { errors } = found;
  const apps = found.apps.filter((app) => app.resources.length + app.errors.length > 0);
  const objects = apps.reduce((sum, { resources }) => sum + resources.length, 0);
  const names = (some: Survey['apps']): number => new Set(some.map(({ app }) => app.name)).size;
  if (isSound(found))
    return `Valid: ${count(objects, 'object')} in ${count(names(apps), 'app')}. No cluster was asked.`;
  const broken = names(apps.filter((app) => app.errors.length > 0));
  const others = errors.length > 0 ? `, and ${count(errors.length, 'error')} outside them` : '';
  return `Not valid: errors in ${broken} of ${count(names(apps), 'app')}${others}.`;
}

export default {
  define: (command) => void defineNoDecrypt(defineChoice(command)),
  examples: ['trueup validate', 'trueup validate shop --worktree', 'trueup validate --ref my-branch --no-decrypt'],
  async run(cli, command) {
    const rendered = await survey(cli, command, { audit: command.args.length === 0 });
    const found = { ...rendered, apps: checked(rendered.apps, await cli.settings()) };
    const ok = isSound(found);
    cli.show({
      json: {
        ok,
        errors: found.errors,
        apps: found.apps.map((app) => ({ ...entryOf(app), objects: app.resources.length })),
      },
      text: (colour) =>
        [...surveyProblemLines(found, colour), painter(colour)(ok ? 'green' : 'red', summaryOf(found))].join('\n'),
    });
    return ok ? EXIT.done : EXIT.failed;
  },
} satisfies CommandSpec;
