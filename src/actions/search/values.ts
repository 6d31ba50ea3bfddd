// A chart's values: what they come to, which of them reach a container, and where each can be set.
import { posix } from 'node:path';
import type { App } from '../../model/app.js';
import { at, isObject, type Json, type JsonObject, listAt, objectAt, type Path, stringAt } from '../../model/json.js';
import { childrenOf, mergeDeep } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { Draft } from './draft.js';
import { describeField, documentsIn, type Field, formatPath, put } from './field.js';
import type { AppFields } from './places.js';

/** Undefined removes the key. */
export type Assignment = { path: Path; value: Json | undefined };

/** A value to try. `value` contains the `marker`, and `plain` is for a chart that refuses it. */
export type Probe = Assignment & { marker?: string; plain?: Json };

/** The field that probes may reach. */
export interface Watch {
  fieldIn(app: App): string | undefined;
  unchanged: string | undefined;
  /** Set beside each probe. */
  given?: Assignment[];
}

/** One way to make a change. */
export interface Candidate {
  field: Pick<Field, 'file' | 'path' | 'sharedWith'>;
  draft(): Promise<Draft>;
  /** It ties fields together that git has kept apart, so it is the last resort if it moves more than the wanted one. */
  widens?: boolean;
}

/** The app as a draft renders it, or why it does not. */
export type Render = (draft: Draft) => Promise<App | string>;

interface Layer {
  field: Field;
  values: JsonObject;
  isDefault?: boolean;
  isParameters?: boolean;
  write(assignments: Assignment[], merged: JsonObject): Promise<Draft>;
}

// Halving 1,000 values takes ten steps of two renderings, and an image may have two such values.
const MOST_PROBES = 40;

function mapLayer(field: Field): Layer {
  const write: Layer['write'] = (assignments, merged) =>
    field.write(
      assignments.reduce((values: Json | undefined, { path, value }) => {
        // Helm replaces a list whole, so an override of one item repeats the others.
        const list = path.slice(
          0,
          Math.max(
            0,
            path.findIndex((step) => typeof step === 'number'),
          ),
        );
        const lacksList = list.length > 0 && at(values, ...list) === undefined;
        return put(lacksList ? put(values, list, at(merged, ...list)) : values, path, value);
      }, field.value),
    );
  return { field, values: objectAt(field.value) ?? {}, write };
}

function parseSetName(name: string): Path {
  const steps = [...name.matchAll(/\[(\d+)\]|((?:\\.|[^.[\\])+)/g)];
  return steps.map(([, index, key = '']) => (index ? Number(index) : key.replace(/\\(.)/g, '$1')));
}

/** A list of `{name, value}`, each as for `--set`. */
function parameterLayer(field: Field): Layer {
  const parameters = listAt(field.value);
  const pathOf = (parameter: Json): Path => parseSetName(stringAt(parameter, 'name') ?? '');
  const values = parameters.reduce((all: Json | undefined, each) => put(all, pathOf(each), at(each, 'value')), {});
  const write: Layer['write'] = (assignments) =>
    field.write(
      assignments.reduce((list: Json[], { path, value }) => {
        const name = formatPath(
          path.map((step) => (typeof step === 'string' ? step.replace(/[.[\\]/g, '\\$&') : step)),
        );
        if (value !== null && typeof value === 'object')
          throw new TrueupError('not-editable', `${describeField(field)} can hold no list or map`, field.file);
        const index = list.findLastIndex((each) => formatPath(pathOf(each)) === formatPath(path));
        if (value === undefined) return list.filter((_, i) => i !== index);
        // `--set` would make a number of a tag such as 123.
        const text = {
          value: String(value),
          ...(typeof value === 'string' && /^(\d+|true|false|null)$/i.test(value) && { forceString: true }),
        };
        return index < 0 ? list.concat({ name, ...text }) : list.with(index, { ...objectAt(list[index]), ...text });
      }, parameters),
    );
  return { field, values: objectAt(values) ?? {}, write, isParameters: true };
}

export class Values {
  /** What the chart is given, as far as git has it in plain text. */
  readonly merged: JsonObject;
  private probes = 0;

  private constructor(
    defaults: JsonObject,
    /** The weakest first. */
    private readonly layers: Layer[],
    private readonly render: Render,
  ) {
    this.merged = layers.reduce((all, { values }) => mergeDeep(all, values), defaults);
  }

  static async of(draft: Draft, { chart, values }: AppFields, render: Render): Promise<Values> {
    const [own] = chart?.folder === undefined ? [] : await documentsIn(draft, posix.join(chart.folder, 'values.yaml'));
    const given = values.map(
      (field): Layer => ({
        ...(field.use === 'parameters' ? parameterLayer : mapLayer)(field),
        isDefault: field.file === own?.file,
      }),
    );
    const layers =
      own && !given.some(({ isDefault }) => isDefault) ? [{ ...mapLayer(own), isDefault: true }, ...given] : given;
    return new Values((await chart?.defaults()) ?? {}, layers, render);
  }

  /** Every value that passes a test, lists and maps too. */
  find(
    test: (value: Json, path: Path) => boolean,
    value: Json = this.merged,
    path: Path = [],
  ): { path: Path; value: Json }[] {
    const below = childrenOf(value).flatMap(([step, child]) => this.find(test, child, [...path, step]));
    return path.length > 0 && test(value, path) ? [{ path, value }, ...below] : below;
  }

  private holderOf(path: Path): number {
    const list = path.findIndex((step) => typeof step === 'number');
    return this.layers.findLastIndex(
      ({ values }) => at(values, ...(list < 0 ? path : path.slice(0, list))) !== undefined,
    );
  }

  /** Such as `image.tag in prod.yaml`. */
  describe(path: Path): string {
    const field = this.layers[this.holderOf(path)]?.field;
    return field ? describeField({ ...field, path: [...field.path, ...path] }) : `${formatPath(path)} of the chart`;
  }

  /** Whether the app's own values have it, and not only the chart's. */
  isGiven(path: Path): boolean {
    const holder = this.layers[this.holderOf(path)];
    return !!holder && !holder.isDefault;
  }

  /**
   * The layers that can set these values, in the order to try them: the one that has them, then those that could
   * override it, and the chart's own values.yaml only if the app has no values of its own.
   */
  candidates(assignments: Assignment[]): Candidate[] {
    const holder = Math.max(-1, ...assignments.map(({ path }) => this.holderOf(path)));
    const rank = (layer: Layer, index: number): number => {
      if (layer.isDefault) return 4;
      if (index === holder) return 0;
      return layer.isParameters ? 3 : isObject(layer.field.value) ? 1 : 2;
    };
    const ranked = this.layers.map((layer, index) => ({ layer, index, rank: rank(layer, index) }));
    return ranked
      .filter(({ index }) => index >= holder)
      .sort((a, b) => a.rank - b.rank || (a.rank === 1 ? b.index - a.index : a.index - b.index))
      .map(({ layer }) => ({
        field: {
          ...layer.field,
          path: [...(layer.isParameters ? [] : layer.field.path), ...(assignments[0]?.path ?? [])],
        },
        draft: () => layer.write(assignments, this.merged),
      }));
  }

  /** The app with these values set wherever they can be. Undefined if it does not render so. */
  async renderWith(assignments: Assignment[]): Promise<App | undefined> {
    this.probes++;
    for (const { draft } of this.candidates(assignments)) {
      const written = await draft().catch((error: unknown) => {
        if (!(error instanceof TrueupError) || error.code !== 'not-editable') throw error;
      });
      if (!written) continue;
      const app = await this.render(written);
      return typeof app === 'string' ? undefined : app;
    }
    return undefined;
  }

  /**
   * Which of the values reach a field. Each is given a marker of its own, so that one rendering answers for all. Where
   * the chart refuses the markers or alters them, the set is halved until the cause is found.
   */
  async reaching<T extends Probe>(probes: T[], watch: Watch, withMarkers = true): Promise<T[]> {
    if (probes.length === 0 || this.layers.length === 0 || this.probes >= MOST_PROBES) return [];
    const tried = probes.map(({ path, value, plain }) => ({ path, value: withMarkers ? value : (plain ?? value) }));
    const app = await this.renderWith([...(watch.given ?? []), ...tried]);
    if (!app && withMarkers && probes.some(({ plain }) => plain !== undefined))
      return this.reaching(probes, watch, false);
    const field = app && watch.fieldIn(app);
    if (field === watch.unchanged) return [];
    const seen = probes.filter(({ marker }) => marker && field?.includes(marker));
    if (seen.length > 0 || probes.length === 1) return seen.length > 0 ? seen : probes;
    const half = Math.ceil(probes.length / 2);
    return [
      ...(await this.reaching(probes.slice(0, half), watch, withMarkers)),
      ...(await this.reaching(probes.slice(half), watch, withMarkers)),
    ];
  }
}

/** It fits in a tag, a host name, a version's suffix and a variable's name. */
export function markerFor(index: number): string {
  return `zq${index}qz`;
}
