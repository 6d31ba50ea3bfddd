// Helm's `--set`, by which a `valuesFrom` entry with a `targetPath` is read.
import { at, isObject, type Json, type JsonObject, type Path, setOwn } from '../../model/json.js';

const MAX_INDEX = 65_536;

function typed(text: string): Json {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  if (/^null$/i.test(text)) return null;
  if (!/^(0|[+-]\d+|[1-9]\d*)$/.test(text) || BigInt.asIntN(64, BigInt(text)) !== BigInt(text)) return text;
  return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
}

/** In place, as Helm does it: Flux's result depends on which maps are shared. */
function put(holder: Json, [step = '', ...rest]: Path, value: Json): void {
  const container = typeof rest[0] === 'number' ? [] : {};
  const child = rest.length === 0 ? value : (at(holder, step) ?? container);
  if (typeof step === 'string' && isObject(holder)) setOwn(holder, step, child);
  else if (typeof step === 'number' && Array.isArray(holder)) {
    while (holder.length < step) holder.push(null);
    holder[step] = child;
  } else throw new SyntaxError('it leads through a value of another type');
  if (rest.length > 0) put(child, rest, value);
}

/** Sets what `line` assigns, and gives the assignments. Throws a SyntaxError that quotes none of it. */
export function applySet(values: JsonObject, line: string, asText: boolean): [Path, Json][] {
  let next = 0;
  const readUntil = (stops: string): { text: string; stop?: string } => {
    let text = '';
    while (next < line.length) {
      const char = line[next++] as string;
      if (stops.includes(char)) return { text, stop: char };
      text += char === '\\' ? (line[next++] ?? '') : char;
    }
    return { text };
  };
  const scalar = (text: string): Json => (asText ? text : typed(text));

  const readPath = (): Path => {
    const path: (string | number)[] = [];
    for (;;) {
      const { text, stop } = readUntil('=[,.');
      if (text) path.push(text);
      if (stop === '=' && path.length > 0) return path;
      if (stop === '.') continue;
      if (stop !== '[') throw new SyntaxError('a comma in the value starts another assignment; write \\, for a comma');
      const index = readUntil(']').text;
      if (!/^\d+$/.test(index) || Number(index) > MAX_INDEX) throw new SyntaxError('it has a bad list index');
      path.push(Number(index));
    }
  };

  const readValue = (): Json => {
    if (line[next] !== '{') return scalar(readUntil(',').text);
    next++;
    for (const list: Json[] = []; ; ) {
      const { text, stop } = readUntil(',}');
      if (!stop) throw new SyntaxError('the value starts a list with "{" and does not end it');
      list.push(scalar(text));
      if (stop === ',') continue;
      if (line[next] === ',') next++;
      return list;
    }
  };

  const assignments: [Path, Json][] = [];
  while (next < line.length) assignments.push([readPath(), readValue()]);
  for (const [path, value] of assignments) put(values, path, value);
  return assignments;
}
