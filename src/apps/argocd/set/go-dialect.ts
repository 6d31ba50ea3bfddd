// Helm runs the same Go templates as Argo CD, but for two functions and for what a missing key does. This rewrites a text to make up for that.
import { actionsIn, type Token } from '../../../render/helm/relay/actions.js';

const ONLY_IN_HELM = /^(include|tpl|required|lookup|toToml|fromToml|fromJsonArray|toYamlPretty|mustToYaml)$/;

export const HELPERS = `
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slugify" }}
  {{- $slug := regexReplaceAll "[-.]+" (include "normalize" .name) "-" }}
  {{- if and .size (gt (len $slug) .size) }}
    {{- $words := regexFind "^.*-" (trunc (int (add1 .size)) $slug) }}
    {{- $slug = ternary $words (trunc .size $slug) (and .byWords (ne $words "")) }}
  {{- end }}
  {{- trimAll "-" $slug }}
{{- end }}
`;

interface Rewritten {
  text: string;
  /** Named templates that it needs beside `HELPERS`. */
  helpers: string[];
  /** A function that Argo CD does not have. */
  unknown?: string;
}

type Edit = [start: number, end: number, text: string];

const isField = (token: Token | undefined): boolean => /^\.[A-Za-z_\x80-\uffff]/.test(token?.text ?? '');

/** `.a.b`, so that a missing key is an error, or else gives no value at any depth. */
function chainAt(tokens: Token[], first: number, isStrict: boolean): [Edit, last: number] | undefined {
  const head = tokens[first] as Token;
  const isVariable = head.text.startsWith('$');
  const follows = (i: number): boolean => isField(tokens[i]) && tokens[i - 1]?.end === tokens[i]?.start;
  if (isVariable ? !follows(first + 1) : !isField(head) || (follows(first) && tokens[first - 1]?.text === ')'))
    return undefined;
  let last = first;
  while (follows(last + 1)) last++;
  const keys = tokens.slice(isVariable ? first + 1 : first, last + 1).map(({ text }) => text.slice(1));
  // These are a method, or a key of what `split` gives. Neither is in a map of parameters.
  if (keys.some((key) => /^_\d/.test(key) || (isVariable && head.text !== '$' && /^[A-Z]/.test(key)))) return undefined;
  const step = (of: string, key: string): string => {
    if (isStrict) return `(index (pluck "${key}" ${of}) 0)`;
    return of === '.' ? `(.${key})` : `(${of}.${key})`;
  };
  return [[head.start, (tokens[last] as Token).end, keys.reduce(step, isVariable ? head.text : '.')], last];
}

export function forHelm(text: string, isStrict: boolean): Rewritten {
  const result: Rewritten = { text, helpers: [] };
  const edits: Edit[] = [];
  for (const tokens of actionsIn(text)) {
    for (let i = 0; i < tokens.length; i++) {
      const { text: word, start, end } = tokens[i] as Token;
      const [chain, last = i] = chainAt(tokens, i, isStrict) ?? [];
      if (chain) edits.push(chain);
      i = last;
      if (ONLY_IN_HELM.test(word)) result.unknown = word;
      if (word === 'normalize') edits.push([start, end, 'include "normalize"']);
      if (word !== 'slugify') continue;
      const size = /^\d+$/.test(tokens[i + 1]?.text ?? '') ? tokens[++i]?.text : '50';
      const byWords = /^(true|false)$/.test(tokens[i + 1]?.text ?? '') ? tokens[++i]?.text : 'true';
      const name = `slugify-${size}-${byWords}`;
      result.helpers.push(
        `{{ define "${name}" }}{{ include "slugify" (dict "name" . "size" ${size} "byWords" ${byWords}) }}{{ end }}`,
      );
      edits.push([start, (tokens[i] as Token).end, `include "${name}"`]);
    }
    const [first, second] = tokens.map((token) => token.text);
    // Labels and annotations are maps of strings, in which a missing key is empty text.
    const isLabel = first === 'index' && second === '.metadata' && tokens.length === 4;
    const { end = 0 } = tokens.at(-1) ?? {};
    if (isLabel) edits.push([end, end, ' | default ""']);
  }
  for (const [start, end, replacement] of edits.toReversed())
    result.text = result.text.slice(0, start) + replacement + result.text.slice(end);
  return result;
}

/** Helm's message about a rewritten text, in the user's terms. */
export function inUsersTerms(message: string): string {
  const [, key] = /at <index \(pluck "([^"]*)".*error calling index/.exec(message) ?? [];
  return key ? `there is no parameter "${key}"` : message.replace(/^(: )?at <[^>]*>: |^: /, '');
}
