// Go templates that are no part of a chart. Helm has the engine, with Sprig, so they are run as a chart's named templates.
import { parseJson, serialize } from '../../manifest/json.js';
import { type JsonObject, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram, runProgram, scrubbedEnvironment } from '../../programs/run.js';
import { withoutValues } from '../../secrets/sops/trace.js';
import type { RenderServices } from '../types.js';
import { readTemplated } from './output.js';

interface GoTemplates {
  /** Each is run with each of `data`. */
  texts: string[];
  data: JsonObject[];
  /** Named templates that the texts may `include`. */
  helpers: string;
  /** Decrypted values among the texts or the data. */
  secrets: string[];
  source: string;
}

/** A template failed. `index` is its place among the texts, if Helm tells. */
export class GoTemplateError extends TrueupError {
  constructor(
    message: string,
    readonly index: number | undefined,
    source: string,
  ) {
    super('bad-template', message, source);
  }
}

const RUNNER = `{{- $job := .Files.Get "job.json" | mustFromJson }}
{{- $all := list }}
{{- range $data := $job.data }}
  {{- $texts := list }}
  {{- range $i := until (int $job.count) }}{{ $texts = append $texts (include (print "text-" $i) $data) }}{{ end }}
  {{- $all = append $all $texts }}
{{- end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: results}, data: {json: "{{ toJson $all | b64enc }}"}}
`;

function failure(stderr: string, { secrets, source }: GoTemplates): GoTemplateError {
  const said = withoutValues(stderr, secrets).replace(/^(Use --debug flag.*|level=(WARN|INFO).*)$/gm, '');
  const [, index, rest = said] = /^[\s\S]*_text-(\d+)\.tpl[:\d)]*([\s\S]*)$/.exec(said) ?? [];
  const message = rest.replace(/executing "[^"]*" /g, '').replace(/\s+/g, ' ');
  return new GoTemplateError(message.trim(), index ? Number(index) : undefined, source);
}

/** For each of the data, what each text gives. A missing key prints `<no value>`, as in Go. */
export async function runGoTemplates({ cache, scratch }: RenderServices, job: GoTemplates): Promise<string[][]> {
  const { texts, data, helpers, secrets, source } = job;
  const program = await findProgram('helm');
  if (!program) throw new TrueupError('missing-program', 'Go templates need helm on PATH, and it is not', source);
  const chart: [string, string][] = [
    ['Chart.yaml', 'apiVersion: v2\nname: templates\nversion: 1.0.0\n'],
    ['job.json', serialize({ data, count: texts.length })],
    ['templates/results.yaml', RUNNER],
    ['templates/_helpers.tpl', helpers],
    ...texts.map((text, i): [string, string] => [`templates/_text-${i}.tpl`, `{{define "text-${i}"}}${text}{{end}}`]),
  ];
  const fromSecrets = secrets.length > 0;
  const { resources } = await cache.renderEarly({ name: 'helm', program }, chart, async () => {
    const files = new Map(chart.map(([name, text]) => [name, Buffer.from(text)]));
    const { ok, stdout, stderr } = await scratch.use(files, fromSecrets, (cwd) =>
      runProgram(program, ['template', '.'], { cwd, env: scrubbedEnvironment(cwd), source }),
    );
    if (!ok) throw failure(stderr, job);
    return { rendering: await readTemplated(stdout, () => source), fromSecrets };
  });
  const json = stringAt(resources[0]?.resource, 'data', 'json') ?? '';
  return parseJson(Buffer.from(json, 'base64').toString()) as string[][];
}
