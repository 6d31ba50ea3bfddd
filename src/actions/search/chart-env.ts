// The values behind a container's variable: one that holds its text, or a list or map of variables.
import { serialize } from '../../manifest/json.js';
import type { App } from '../../model/app.js';
import { at, isObject, type Json, listAt, type Path, stringAt } from '../../model/json.js';
import { childrenOf } from '../../model/paths.js';
import { type Assignment, type Candidate, markerFor, type Values, type Watch } from './values.js';
import { containerIn, containerWith, currentText, entryNamed, type Want } from './wants.js';

const COLLECTION = /env(ironment)?(_?var(iable)?)?s?$/i;

function letters(text: unknown): string {
  return String(text)
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** A number or a boolean stays one where the new text allows, since a schema or a condition may depend on it. */
function typedLike(old: Json, text: string): Json {
  if (typeof old === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  // Helm prints a number from a million up with an exponent.
  return typeof old === 'number' && /^(0|-?[1-9]\d{0,5})$/.test(text) ? Number(text) : text;
}

/** Watches the container's variables, or only one of them. */
function watching(app: App, want: Want, variable?: string): Watch {
  const fieldIn = (rendered: App): string | undefined => {
    const container = containerIn(rendered, want);
    return container && serialize((variable ? entryNamed(container.env, variable) : container.env) ?? null);
  };
  return { fieldIn, unchanged: fieldIn(app) };
}

/** The values that hold the variable's text. Many may equal `true` or `80`, so those with a name like it come first. */
async function* textCandidates(values: Values, app: App, want: Want, to: string): AsyncGenerator<Candidate> {
  const from = currentText(want);
  const name = letters(want.variable);
  const found = values.find((value) => typeof value !== 'object' && String(value) === from);
  const isNamed = ({ path }: { path: Path }): boolean =>
    name.endsWith(letters(path.at(-1))) || stringAt(values.merged, ...path.slice(0, -1), 'name') === want.variable;
  for (const group of [found.filter(isNamed), found.filter((each) => !isNamed(each))]) {
    const probes = group.map(({ path, value }, i) => {
      const plain = typedLike(value, to);
      const marker = typeof plain === 'string' ? markerFor(i) : undefined;
      return { path, plain, marker, value: marker ?? plain };
    });
    const reaching = probes.length > 1 ? await values.reaching(probes, watching(app, want, want.variable)) : probes;
    for (const { path, plain } of reaching) yield* values.candidates([{ path, value: plain }]);
  }
}

/** The ways to set or remove a variable in a list of `{name, value}`, or in a map. */
function changesTo(collection: Json, path: Path, want: Want, values: Values): Assignment[] {
  if (Array.isArray(collection)) return [{ path, value: listAt(containerWith({ env: collection }, want), 'env') }];
  const key = [...path, want.variable ?? ''];
  // A null hides a key that the chart or an earlier file has.
  const removals = values.isGiven(key) ? [undefined, null] : [null];
  return (want.to === undefined ? removals : [want.to]).map((value) => ({ path: key, value }));
}

async function* collectionCandidates(values: Values, app: App, want: Want): AsyncGenerator<Candidate> {
  const { variable = '' } = want;
  const holds = (value: Json): boolean =>
    entryNamed(value, variable) !== undefined || (isObject(value) && at(value, variable) !== undefined);
  const exists = entryNamed(containerIn(app, want)?.env, variable) !== undefined;
  const found = values.find((value, path) =>
    exists ? holds(value) : typeof value === 'object' && COLLECTION.test(String(path.at(-1))),
  );
  // A value that is null may be meant as a list or as a map.
  const groups = [
    found.map(({ path, value }) => ({ path, value: value ?? [] })),
    found.flatMap(({ path, value }) => (value === null ? [{ path, value: {} }] : [])),
  ];
  for (const group of groups) {
    const probes = group.map(({ path, value: collection }, i) => {
      const marker = markerFor(i);
      const [probe] = changesTo(collection, path, { ...want, variable: marker, to: marker }, values);
      return { ...(probe as Assignment), marker, collection, home: path };
    });
    const reaching = probes.length > 1 ? await values.reaching(probes, watching(app, want)) : probes;
    // Overriding a list that the chart fills would freeze its items.
    const rank = ({ home, collection }: (typeof probes)[number]): number =>
      values.isGiven(home) ? 0 : Array.isArray(collection) && childrenOf(collection).length > 0 ? 2 : 1;
    for (const { collection, home } of reaching.sort((a, b) => rank(a) - rank(b))) {
      for (const assignment of changesTo(collection, home, want, values))
        yield* values.candidates([assignment]).map((candidate) => ({ ...candidate, widens: !exists }));
    }
  }
}

export async function* envCandidates(values: Values, app: App, want: Want): AsyncGenerator<Candidate> {
  if (want.to !== undefined && currentText(want) !== undefined) yield* textCandidates(values, app, want, want.to);
  yield* collectionCandidates(values, app, want);
}
