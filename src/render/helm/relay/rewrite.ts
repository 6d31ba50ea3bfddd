// Helm has no way to replace a template function. So a chart's calls of the functions that give another result each time
// are rewritten to ask the relay, through `lookup`, the one function that reaches outside Helm. Line numbers stay as they are.
import { hash } from 'node:crypto';
import type { ReleaseRevision } from '../../../model/release.js';
import { callsIn, type FunctionCall } from './actions.js';

export const RELAY_API = 'relay.trueup.dev/v1';
export const HELPERS_FILE = 'templates/_trueup_relay.tpl';

/** Sprig's functions whose result is random or follows the clock, with the number of their arguments. */
const GENERATORS: Record<string, number> = {
  ago: 1,
  bcrypt: 1,
  encryptAES: 2,
  genCA: 2,
  genCAWithKey: 3,
  genPrivateKey: 1,
  genSelfSignedCert: 4,
  genSelfSignedCertWithKey: 5,
  genSignedCert: 5,
  genSignedCertWithKey: 6,
  htpasswd: 2,
  randAlpha: 1,
  randAlphaNum: 1,
  randAscii: 1,
  randBytes: 1,
  randInt: 2,
  randNumeric: 1,
  shuffle: 1,
  uuidv4: 0,
};

/** The position of the CA among the arguments of `genSignedCert`. */
export const CA_ARGUMENT = 4;

export const GENERATOR_NAMES: ReadonlySet<string> = new Set([...Object.keys(GENERATORS), 'now']);
/** `keys` and `values` follow the order of a Go map, which is random. They are sorted instead. */
export const REWRITTEN_NAMES: ReadonlySet<string> = new Set([...GENERATOR_NAMES, 'lookup', 'keys', 'values']);

const ASK = `toJson | b64enc | replace "/" "_" | lookup "${RELAY_API}" "Call" "" | dig "result" ""`;

function lineHash(text: string, at: number): string {
  const line = text.slice(text.lastIndexOf('\n', at) + 1).split('\n', 1)[0] ?? '';
  return hash('sha256', line.replace(/\s+/g, '')).slice(0, 12);
}

/** What takes the place of the function's name, and what follows its arguments. A piped argument comes last in both forms. */
function replacementFor({ name, start }: FunctionCall, text: string): [string, string] {
  switch (name) {
    case 'keys':
      return ['keys', ' | sortAlpha'];
    case 'values':
      return ['list', ' | include "trueup.values" | fromJsonArray'];
    case 'tpl':
      return ['list', ' | include "trueup.tpl"'];
    case 'lookup':
      return ['list "lookup"', ` | ${ASK}`];
    case 'now':
      return ['list "now"', ` | ${ASK} | toDate "2006-01-02T15:04:05.999999999Z07:00"`];
    default: {
      const result = name === 'randInt' ? ' | int' : '';
      return [`list "${lineHash(text, start)}"`, ` | include "trueup.${name}" | fromJsonArray | first${result}`];
    }
  }
}

/** `withTpl` also has the text that `tpl` is given rewritten, at the time of the call. */
export function rewriteCalls(text: string, withTpl: boolean): string {
  const names = withTpl ? new Set([...REWRITTEN_NAMES, 'tpl']) : REWRITTEN_NAMES;
  // Where two calls end at one place, the inner one comes first.
  const edits = callsIn(text, names)
    .reverse()
    .flatMap((call) => {
      const [head, tail] = replacementFor(call, text);
      return [
        { at: call.start, skip: call.name.length, insert: call.isOperand ? `(${head}` : head },
        { at: call.end, skip: 0, insert: call.isOperand ? `${tail})` : tail },
      ];
    })
    .sort((a, b) => a.at - b.at);
  let result = '';
  let done = 0;
  for (const { at, skip, insert } of edits) {
    result += text.slice(done, at) + insert;
    done = at + skip;
  }
  return result + text.slice(done);
}

/**
 * A template that yields objects sets `.Release` first. One that may generate values tells the relay when it starts and
 * ends, so that a checksum which includes it sees the same values as the objects do.
 */
export function wrapTemplate(text: string, file: string, generates: boolean): string {
  const release = '{{ template "trueup.release" . }}';
  if (!generates) return release + text;
  return `${release}{{ template "trueup.tell" list "enter" ${JSON.stringify(file)} }}${text}{{ template "trueup.tell" list "leave" }}`;
}

function generatorHelper(name: string, arity: number): string {
  const args = Array.from({ length: arity }, (_, i) => {
    const arg = `(index . ${i + 1})`;
    // A remembered certificate is a map, and Sprig wants its own type.
    const isCa = name.startsWith('genSignedCert') && i === CA_ARGUMENT;
    return isCa ? `(buildCustomCert (b64enc ${arg}.Cert) (b64enc ${arg}.Key))` : arg;
  });
  return `{{- define "trueup.${name}" }}
  {{- if ne (len .) ${arity + 1} }}{{ fail "wrong number of args for ${name}: want ${arity}" }}{{ end }}
  {{- $known := list "recall" "${name}" (first .) (rest .) | ${ASK} }}
  {{- if $known }}{{ toJson $known }}{{ else }}
    {{- $value := ${[name, ...args].join(' ')} }}
    {{- template "trueup.tell" list "generated" $value }}
    {{- toJson (list $value) }}
  {{- end }}
{{- end }}`;
}

/** The named templates that the rewritten calls use. */
export function helpers({ revision, isInstall }: ReleaseRevision): string {
  return `{{- define "trueup.release" }}
  {{- if kindIs "map" . }}{{ if kindIs "map" .Release }}
    {{- $_ := set .Release "Revision" ${revision} }}
    {{- $_ := set .Release "IsInstall" ${isInstall} }}
    {{- $_ := set .Release "IsUpgrade" ${!isInstall} }}
  {{- end }}{{ end }}
{{- end }}
{{- define "trueup.tell" }}{{ $_ := . | ${ASK} }}{{ end }}
{{- define "trueup.values" }}
  {{- $map := first . }}{{ $values := list }}
  {{- range keys $map | sortAlpha }}{{ $values = append $values (index $map .) }}{{ end }}
  {{- toJson $values }}
{{- end }}
{{- define "trueup.tpl" }}
  {{- $text := first . }}
  {{- if contains "{{" $text }}{{ $text = list "rewrite" $text | ${ASK} }}{{ end }}
  {{- tpl $text (last .) }}
{{- end }}
${Object.entries(GENERATORS)
  .map(([name, arity]) => generatorHelper(name, arity))
  .join('\n')}
`;
}
