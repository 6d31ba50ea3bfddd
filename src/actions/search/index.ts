// Finds what to edit by trying it: each candidate is changed in memory, and the app is rendered again.
import type { App, AppSource } from '../../model/app.js';
import { once, remember } from '../../model/memo.js';
import type { Declaration, Place } from '../../model/places.js';
import { TrueupError } from '../../model/problem.js';
import type { Catalog } from '../../sync/catalog.js';
import { otherAffectedApps, sharedFileError } from '../edit/other-apps.js';
import type { EditBase } from '../edit/types.js';
import { catalogWith, isTransient } from '../repository/commits.js';
import { envCandidates } from './chart-env.js';
import { imageCandidates } from './chart-image.js';
import type { Draft } from './draft.js';
import { describeField } from './field.js';
import { type References, referencesIn } from './kustomization.js';
import { existingSetters, manifestEdits, newOverrides } from './overlay.js';
import { type AppFields, fieldsOfObject, readFields } from './places.js';
import { type Candidate, Values } from './values.js';
import { counterpartIn, currentText, describeWant, effectsOf, isMet, type Want } from './wants.js';

const MOST_NAMED = 4;

/** A draft, and the app as it renders it. */
export interface Trial {
  draft: Draft;
  app: App;
}

/** Says why a rendering is not the wanted one. `second-best` is kept only if no later candidate does better. */
type Judge = (app: App, candidate: Candidate) => { fault: string } | 'good' | 'second-best';

interface Rejection {
  candidate: Candidate;
  why: string;
  /** The error to give if no other candidate says more. */
  error?: TrueupError;
}

/** The search for one app on one cluster. */
export class Search {
  private readonly catalogs = new Map<string, Promise<Catalog>>();
  private readonly references: () => Promise<References>;
  /** The objects whose fields may be edited. Another app may apply one of them, as it does a ConfigMap of values. */
  readonly declarations: Declaration[] = [];

  constructor(
    private readonly base: EditBase,
    private readonly source: AppSource,
  ) {
    this.references = once(() => referencesIn(base.tree));
  }

  private catalogOf({ tree }: Draft): Promise<Catalog> {
    return remember(this.catalogs, tree.commit, () => catalogWith(this.base, this.source, tree));
  }

  /** The app as a draft renders it, or why it does not. */
  readonly render = async (draft: Draft): Promise<App | string> => {
    if (this.base.signal?.aborted) throw new TrueupError('interrupted', 'interrupted');
    try {
      const catalog = await this.catalogOf(draft);
      const app = await catalog.load(catalog.find(this.source) ?? this.source, { ref: draft.tree.commit });
      const [problem] = app.errors;
      if (problem) throw new TrueupError(problem.code, problem.message, problem.source, problem.mentions);
      return app;
    } catch (error) {
      if (!(error instanceof TrueupError) || isTransient(error)) throw error;
      return `the app would not render: ${error.message}`;
    }
  };

  /** `known` spares a rendering if it is of this draft. */
  async appIn(draft: Draft, known: App): Promise<App> {
    const app = known.revision === draft.tree.commit ? known : await this.render(draft);
    if (typeof app === 'string') throw new TrueupError('not-editable', `on ${this.source.cluster}, ${app}`);
    return app;
  }

  async fieldsIn(draft: Draft): Promise<AppFields> {
    const catalog = await this.catalogOf(draft);
    const { places = [] } = await catalog.resolve(catalog.find(this.source) ?? this.source, { ref: draft.tree.commit });
    this.declarations.push(...places.flatMap((place) => ('object' in place ? place.object : [])));
    const readsKustomizations = (list: Place[]): boolean =>
      list.some((place) => place.use === 'kustomization' || 'object' in place);
    return readFields(draft, places, readsKustomizations(places) ? await this.references() : new Map());
  }

  /** The first candidate that the judge accepts and that changes no other app. Otherwise, why each was turned down. */
  async choose(candidates: AsyncIterable<Candidate> | Candidate[], judge: Judge): Promise<Trial | Rejection[]> {
    const rejections: Rejection[] = [];
    let fallback: Trial | undefined;
    for await (const candidate of candidates) {
      const reject = (why: string, error?: TrueupError): void => void rejections.push({ candidate, why, error });
      const draft = await candidate.draft().catch((error: unknown) => {
        if (!(error instanceof TrueupError) || error.code !== 'not-editable') throw error;
        return reject(error.message, error);
      });
      if (!draft) continue;
      const app = await this.render(draft);
      const verdict = typeof app === 'string' ? { fault: app } : judge(app, candidate);
      if (typeof verdict === 'object') reject(verdict.fault);
      if (typeof verdict === 'object' || typeof app === 'string' || (verdict === 'second-best' && fallback)) continue;
      const shared = await this.whyShared(draft, candidate);
      if (shared) reject(shared.message, shared);
      else if (verdict === 'good') return { draft, app };
      else fallback = { draft, app };
    }
    return fallback ?? rejections;
  }

  private async whyShared(draft: Draft, { field }: Candidate): Promise<TrueupError | undefined> {
    const { base, declarations } = this;
    const range = { intended: base.sources, from: base.tree, to: draft.tree, files: [field.file], declarations };
    const { changed } = await otherAffectedApps(base, range);
    if (changed.length > 0)
      return sharedFileError(range, changed, 'give the app a values file or an overlay of its own');
    const { file, sharedWith } = field;
    return sharedWith ? new TrueupError('shared-file', `${file} is shared by way of ${sharedWith}`, file) : undefined;
  }

  /** Edits until the app has all that is wanted. `before` is the app that the wants were read from. */
  async meet(wants: Want[], before: App, start: Trial): Promise<Trial> {
    let trial = start;
    for (const asked of wants) {
      if (isMet(trial.app, asked)) continue;
      const want = { ...asked, object: counterpartIn(trial.app, asked.object) ?? asked.object };
      const kept = wants.filter((each) => isMet(trial.app, each));
      const usesSoFar = effectsOf(before, trial.app, wants).uses.length;
      const fields = await this.fieldsIn(trial.draft);
      const values = await Values.of(trial.draft, fields, this.render);
      const result = await this.choose(candidatesFor(trial, fields, values, want), (app, { widens }) => {
        if (!isMet(app, asked)) return { fault: OVERRIDDEN };
        const { uses, unasked } = effectsOf(before, app, wants);
        const undone = kept.find((each) => !isMet(app, each));
        if (unasked || undone) return { fault: unasked ?? `it would also change ${describeWant(undone as Want)}` };
        return uses.length > usesSoFar && (widens || uses.some(({ otherImage }) => otherImage))
          ? 'second-best'
          : 'good';
      });
      if (Array.isArray(result)) throw refusal(describeWant(want), result, leads(fields, values, want));
      trial = result;
    }
    return trial;
  }
}

const OVERRIDDEN = 'that does not give the wanted value';

/** What sets the field now comes first. A value that a chart computes is not patched over. */
async function* candidatesFor(
  { draft, app }: Trial,
  fields: AppFields,
  values: Values,
  want: Want,
): AsyncGenerator<Candidate> {
  const object = await fieldsOfObject(draft, fields, want.object);
  const fromValues = (want.variable ? envCandidates : imageCandidates)(values, app, want);
  // An app of several sources may have both a chart and manifests.
  const isTemplated = !!fields.chart && !object.written;
  // For a manifest the values are variables, which an edit of the manifest would replace by their text.
  if (!isTemplated && currentText(want) !== undefined) yield* fromValues;
  yield* existingSetters(fields, object, want);
  yield* isTemplated ? fromValues : manifestEdits(object, want);
  if (!isTemplated) yield* await newOverrides(fields, object, want);
}

/** Where to look by hand: the values that the field may be made from, and what overrides them from outside git. */
function leads({ chart, settings }: AppFields, values: Values, want: Want): string {
  const text = currentText(want) ?? '';
  const parts = values.find(
    (value) =>
      typeof value !== 'object' && value !== '' && (text.includes(String(value)) || /\$\{\w/.test(String(value))),
  );
  const named = parts.sort((a, b) => String(b.value).length - String(a.value).length).slice(0, MOST_NAMED);
  const keys = settings.filter((name) => name !== 'helm.version').map((name) => `${name} in config.toml`);
  const sources = [...named.map(({ path }) => values.describe(path)), ...keys];
  const template = chart
    ? `${want.object.source} computes it, or has no value for it`
    : `it comes from ${want.object.source}`;
  return sources.length > 0 ? `${template}; look at ${sources.join(', ')}` : template;
}

export function refusal(what: string, rejections: Rejection[], otherwise: string): TrueupError {
  // Such a candidate would have worked, so it says more than any that would not.
  const blocked =
    rejections.find(({ error }) => error?.code === 'shared-file') ?? rejections.find(({ error }) => error);
  if (blocked?.error) return blocked.error;
  const telling = rejections.filter(({ why }) => why !== OVERRIDDEN);
  const tried = (telling.length > 0 ? telling : rejections).map(
    ({ candidate, why }) => `${describeField(candidate.field)}: ${why}`,
  );
  const reasons = [
    ...(telling.length > 0 ? [] : [otherwise]),
    ...[...new Set(tried)].slice(0, MOST_NAMED).map((line) => `tried ${line}`),
  ];
  return new TrueupError(
    'not-editable',
    `cannot set ${what}: ${reasons.join('; ')}`,
    rejections[0]?.candidate.field.file,
  );
}
