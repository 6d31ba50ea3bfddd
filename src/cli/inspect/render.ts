import { printable } from '../../log/printable.js';
import { serialize } from '../../manifest/json.js';
import { toYaml } from '../../manifest/print.js';
import type { Desired } from '../../model/app.js';
import type { Json } from '../../model/json.js';
import { placeOf } from '../../model/problem.js';
import { masked } from '../../reconcile/index.js';
import { jsonReport } from '../../report/json.js';
import { safeName } from '../../report/safe.js';
import { type CommandSpec, EXIT } from '../command.js';
import {
  defineChoice,
  defineNoDecrypt,
  entryOf,
  isSound,
  type Rendered,
  type Survey,
  survey,
  surveyProblemLines,
} from './offline.js';

function maskedIn(rendered: Rendered): Rendered {
  const resources = rendered.resources.map((desired) => ({
    ...desired,
    resource: masked(desired.resource, desired.secretAt),
  }));
  return { ...rendered, resources };
}

function documentOf({ app }: Rendered, desired: Desired): string {
  const part = desired.sharedAs ? ' (only these fields of an object that it does not own)' : '';
  return `---\n# ${safeName(`${app.name} on ${app.cluster}, from ${placeOf(desired)}${part}`)}\n${toYaml(desired.resource)}`;
}

/** Messages are redacted as everywhere. Objects are masked by field path instead, which leaves all else in them exact. */
function jsonOf(found: Survey): string {
  const ok = isSound(found);
  const redacted = (value: object): object => JSON.parse(jsonReport(value));
  const apps = found.apps.map((app) => ({
    ...redacted(entryOf(app)),
    resources: ok ? app.resources.map(({ resource, source, line }) => ({ source, line, resource })) : [],
  }));
  return printable(serialize({ version: 1, ok, ...redacted({ errors: found.errors }), apps } as Json));
}

export default {
  define(command) {
    defineNoDecrypt(defineChoice(command)).option('--show-secrets', 'print secret values as they would be applied');
  },
  examples: ['trueup render shop', 'trueup render shop --cluster prod --worktree', 'trueup render shop --show-secrets'],
  outputs: ['text', 'json'],
  async run(cli, command) {
    const { showSecrets } = command.opts<{ showSecrets?: boolean }>();
    const rendered = await survey(cli, command);
    const found = showSecrets ? rendered : { ...rendered, apps: rendered.apps.map(maskedIn) };
    const ok = isSound(found);
    if (cli.output === 'json') cli.print(jsonOf(found));
    else {
      for (const line of surveyProblemLines(found, false)) cli.note(line);
      // Half of the objects, piped into something that prunes, would be worse than none.
      for (const app of ok ? found.apps : []) {
        if (app.resources.length > 0)
          cli.print(
            app.resources
              .map((desired) => documentOf(app, desired))
              .join('')
              .slice(0, -1),
          );
      }
    }
    return ok ? EXIT.done : EXIT.failed;
  },
} satisfies CommandSpec;
