// The values behind a container's image. One may hold it whole, or several its registry, name, tag and digest.
import type { App } from '../../model/app.js';
import { at, type Json, type Path, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { sha256 } from '../../sources/mount.js';
import { changedObjects } from '../repository/objects.js';
import { parseImage, piecesOf } from '../workload/image.js';
import { type Assignment, type Candidate, markerFor, type Probe, type Values } from './values.js';
import { containerIn, describeWant, type Want } from './wants.js';

const MOST_COMBINATIONS = 8;
const MOST_OVERRIDES = 3;

/** The keys under which charts take a part that is empty by default. */
const KEYS = { tag: /tag$|version$/i, digest: /digest$|sha(256)?$/i, registry: /registry$/i };

type Part = keyof typeof KEYS;

/** What a value could become if it holds a piece of the old image. */
function replacementsFor(text: string, key: string, from: string, to: string): string[] {
  const pieces = piecesOf(to);
  const found = piecesOf(from).flatMap((piece, i) => (piece === text ? (pieces[i] ?? '') : []));
  if (found.length > 0) return [...new Set(found)];
  // The template may add to the tag, as in `{{ .Values.tag }}-alpine`.
  const [before = '', after, more] = parseImage(from).tag.split(text);
  const { tag } = parseImage(to);
  const fits =
    KEYS.tag.test(key) && after !== undefined && more === undefined && tag.startsWith(before) && tag.endsWith(after);
  return fits ? [tag.slice(before.length, tag.length - after.length)] : [];
}

/** It keeps the form of the value, which a schema or a version comparison may check. */
function probeFor(path: Path, text: string, index: number): Probe {
  const hex = /[0-9a-f]{64}$/;
  const marker = hex.test(text) ? sha256(String(index)) : markerFor(index);
  return { path, marker, value: hex.test(text) ? text.replace(hex, marker) : `${text}-${marker}` };
}

function combinations(choices: Assignment[][][]): Assignment[][] {
  const all = choices.reduce<Assignment[][]>(
    (sofar, next) => sofar.flatMap((a) => next.map((b) => [...a, ...b])),
    [[]],
  );
  return all.filter((assignments) => assignments.length > 0).slice(0, MOST_COMBINATIONS);
}

function isText(value: Json): boolean {
  return (typeof value === 'string' && value !== '') || typeof value === 'number' || typeof value === 'bigint';
}

class ImageValues {
  private readonly from: string;
  private readonly to: string;

  constructor(
    private readonly values: Values,
    private readonly app: App,
    private readonly want: Want,
    /** What is set already, in `app` too. */
    private readonly given: Assignment[] = [],
  ) {
    this.from = this.imageIn(app) ?? '';
    this.to = want.to ?? '';
  }

  private imageIn(app: App): string | undefined {
    return stringAt(containerIn(app, this.want), 'image');
  }

  private reaching(probes: Probe[]): Promise<Probe[]> {
    return this.values.reaching(probes, {
      fieldIn: (app) => this.imageIn(app),
      unchanged: this.from,
      given: this.given,
    });
  }

  private textOf({ path }: Probe): string {
    return String(at(this.values.merged, ...path));
  }

  private replacements({ path }: { path: Path }): string[] {
    return replacementsFor(String(at(this.values.merged, ...path)), String(path.at(-1)), this.from, this.to);
  }

  /** The values that hold a piece which is to change. */
  private holders(): Promise<Probe[]> {
    const found = this.values.find(
      (value, path) => isText(value) && this.replacements({ path }).some((text) => text !== String(value)),
    );
    // A number such as a replica count may equal a tag by chance, and cannot take a marker.
    const likely = found.filter(({ value, path }) => typeof value === 'string' || KEYS.tag.test(String(path.at(-1))));
    const probes = likely.map(({ path, value }, i) => ({
      ...probeFor(path, String(value), i),
      plain: this.replacements({ path }).findLast((text) => text !== String(value)),
    }));
    return this.reaching(probes);
  }

  /** The empty value that overrides a part, as `image.tag` does a chart's appVersion. Of several, the one that reaches least. */
  private async override(part: Part): Promise<Path | undefined> {
    const { merged } = this.values;
    const names = new Set(piecesOf(this.from));
    const empty = this.values.find(
      (value, path) => (value === '' || value === null) && KEYS[part].test(String(path.at(-1))),
    );
    const beside = this.values
      .find(
        (value, path) =>
          typeof value === 'string' &&
          value !== '' &&
          names.has(value) &&
          /^(name|repo|repository|image)$/i.test(String(path.at(-1))),
      )
      .map(({ path }) => ({ path: [...path.slice(0, -1), part] }))
      .filter(({ path }) => at(merged, ...path) === undefined);
    const sample = parseImage(this.to)[part];
    let probes = [...empty, ...beside].map(({ path }, i) => ({ ...probeFor(path, sample, i), plain: sample }));
    const found: Probe[] = [];
    // One value may hide another that it wins over, so look again without it.
    for (
      let seen = await this.reaching(probes);
      seen.length > 0 && found.length < MOST_OVERRIDES;
      seen = await this.reaching(probes)
    ) {
      found.push(...seen);
      probes = probes.filter((probe) => !found.includes(probe));
    }
    return found.length > 1 ? this.narrowest(found) : found[0]?.path;
  }

  private async narrowest(probes: Probe[]): Promise<Path | undefined> {
    const reach = new Map<Probe, number>();
    for (const probe of probes) {
      const app = await this.values.renderWith([...this.given, { path: probe.path, value: probe.plain }]);
      if (app) reach.set(probe, changedObjects(this.app, app).length);
    }
    const best = probes.filter((probe) => reach.get(probe) === Math.min(...reach.values()));
    // Helm hands `global` to every subchart, so it is wider even where nothing else reads it today.
    const [first, ...rivals] = best.some(({ path }) => path[0] !== 'global')
      ? best.filter(({ path }) => path[0] !== 'global')
      : best;
    if (!first || rivals.length === 0) return first?.path;
    const names = [first, ...rivals].map(({ path }) => this.values.describe(path)).join(' or ');
    throw new TrueupError(
      'ambiguous-value',
      `${describeWant(this.want)} could be set by ${names}: give the one that you mean a value in git`,
    );
  }

  /** Each choice that a part leaves: to set its empty value, or not to. */
  private async overrides(parts: Part[]): Promise<Assignment[][][]> {
    const choices: Assignment[][][] = [];
    for (const part of parts) {
      const path = await this.override(part);
      const text = parseImage(this.to)[part];
      const texts = part === 'digest' ? [text, text.replace(/^\w+:/, '')] : [text];
      if (path) choices.push([...texts.map((value) => [{ path, value }]), []]);
    }
    return choices;
  }

  /** A chart that prints the digest in place of the tag shows its tag only once the digest is emptied. */
  private async withoutDigest(holders: Probe[]): Promise<ImageValues | undefined> {
    const { tag, digest } = parseImage(this.from);
    const emptied = holders
      .filter((holder) => digest.endsWith(this.textOf(holder)))
      .map(({ path }) => ({ path, value: '' }));
    if (tag || parseImage(this.to).digest || emptied.length === 0 || this.given.length > 0) return undefined;
    const app = await this.values.renderWith(emptied);
    return app && new ImageValues(this.values, app, this.want, emptied);
  }

  async *candidates(): AsyncGenerator<Candidate> {
    const { values, given } = this;
    if (this.from === this.to) return yield* values.candidates(given);
    const holders = await this.holders();
    const tagged = await this.withoutDigest(holders);
    if (tagged) return yield* tagged.candidates();
    const [old, fresh] = [parseImage(this.from), parseImage(this.to)];
    const parts = (Object.keys(KEYS) as Part[]).filter((part) => fresh[part] && fresh[part] !== old[part]);
    const isHeld = (part: Part): boolean =>
      old[part] !== '' && holders.some((holder) => this.textOf(holder).includes(old[part].replace(/^v|^\w+:/, '')));
    const held = holders.map((holder) => {
      const text = this.textOf(holder);
      const texts = this.replacements(holder);
      // An image by digest may leave its tag as it is written.
      const mayStay = texts.includes(text) || texts.includes('');
      const changes = texts.filter((value) => value !== text).map((value) => [{ path: holder.path, value }]);
      return mayStay ? [[], ...changes] : changes;
    });
    const tried = combinations([...(await this.overrides(parts.filter((part) => !isHeld(part)))), ...held]);
    for (const assignments of tried) yield* values.candidates([...given, ...assignments]);
    // The value that holds it may be one for the whole chart, with an empty one for this image alone.
    const narrower = combinations(await this.overrides(parts.filter(isHeld)));
    for (const assignments of narrower) yield* values.candidates([...given, ...assignments]);
  }
}

export function imageCandidates(values: Values, app: App, want: Want): AsyncGenerator<Candidate> {
  return new ImageValues(values, app, want).candidates();
}
