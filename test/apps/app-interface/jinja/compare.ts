import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { renderTemplate } from '../../../../src/apps/app-interface/jinja/index.js';
import { fromJson } from '../../../../src/apps/app-interface/jinja/values.js';
import { VARIABLES } from './templates.js';

/** Jinja2 as qontract-reconcile sets it up. A template that fails gives null. */
const ORACLE = `
import json, sys, jinja2, jinja2.sandbox
env = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined)
variables, templates = json.load(sys.stdin)
def render(text):
    try: return env.from_string(text).render(variables)
    except Exception: return None
json.dump({"filters": list(env.filters), "outputs": [render(text) for text in templates]}, sys.stdout)
`;

export function realJinja2(templates: string[]) {
  const python = join(process.env.TRUEUP_TEST_JINJA2, 'python3');
  const input = JSON.stringify([VARIABLES, templates]);
  return JSON.parse(
    execFileSync(python, ['-X', 'utf8', '-c', ORACLE], { input, encoding: 'utf8', maxBuffer: 2 ** 28 }),
  );
}

export async function ours(text: string) {
  try {
    const { pieces } = await renderTemplate({ text, file: 't', dialect: 'jinja2', variables: fromJson(VARIABLES) });
    return { output: pieces.map(({ value }) => value).join('') };
  } catch (error) {
    if (error.code !== 'template') throw error;
    return { output: null, error: error.message };
  }
}

/** The templates on which the two differ, shortest first, and how many Jinja2 rendered. */
export async function compare(templates: string[]) {
  const { outputs } = realJinja2(templates);
  const differences = [];
  for (const [i, template] of templates.entries()) {
    const mine = await ours(template);
    if (mine.output !== outputs[i]) differences.push({ template, jinja2: outputs[i], ...mine });
  }
  differences.sort((a, b) => a.template.length - b.template.length);
  return { differences, rendered: outputs.filter((output) => output !== null).length };
}
