import { type App, type Desired, type Rendering, withoutVolatile } from '../../model/app.js';
import { equal, type Json } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { describe, type Identity, identityOf, keyOf } from '../../model/resource.js';

/** An object of a rendering. Its namespace is the app's where it names none, even at cluster scope. */
export type AppObject = Identity & Desired;

type Rendered = Rendering & Pick<App, 'namespace'>;

export function objectsOf({ resources, namespace = '' }: Rendered): AppObject[] {
  return resources.map((desired) => {
    const identity = identityOf(desired.resource);
    const name = identity.name || (desired.resource.metadata.generateName ?? '');
    return { ...desired, ...identity, name, namespace: identity.namespace || namespace };
  });
}

export function objectIn(app: Rendered, identity: Identity): AppObject | undefined {
  return objectsOf(app).find((object) => keyOf(object) === keyOf(identity));
}

/** The forms in which Flux and Argo CD write a commit into objects, the longest first. */
export function abbreviationsOf(commit: string): string[] {
  return [40, 12, 8, 7].map((length) => commit.slice(0, length));
}

export function withoutCommit(text: string, commit: string): string {
  return abbreviationsOf(commit).reduce((rest, form) => rest.replaceAll(form, ''), text);
}

type ComparedObject = Identity & { source: string; value?: Json };

function byKey(app: Rendered): Map<string, ComparedObject> {
  const absent = (app.absent ?? []).map((object) => ({ ...object, value: null }));
  const present = objectsOf(app).map((object) => ({ ...object, value: withoutVolatile(object) }));
  return new Map([...absent, ...present].map((object) => [keyOf(object), object]));
}

/** The objects that differ between two renderings. One that is in both is listed twice, once from each. */
export function changedObjects(a: Rendered, b: Rendered): ComparedObject[] {
  const [left, right] = [byKey(a), byKey(b)];
  return [...left, ...right]
    .filter(([key]) => !equal(left.get(key)?.value, right.get(key)?.value))
    .map(([, object]) => object);
}

/** Says which other objects a change to one of them would touch, if any. */
export function sideEffects(before: Rendered, after: Rendered, intended: Identity): string | undefined {
  const others = new Set(
    changedObjects(before, after)
      .filter((object) => keyOf(object) !== keyOf(intended))
      .map(describe),
  );
  return others.size > 0 ? `it would also change ${[...others].slice(0, 3).join(', ')}` : undefined;
}

export function requireRendered(app: App, hint = ''): App {
  const [problem] = app.errors;
  if (!problem) return app;
  const message = `app ${app.name} does not render at ${app.revision.slice(0, 12)}: ${problem.message}${hint}`;
  throw new TrueupError(problem.code, message, problem.source, problem.mentions);
}
