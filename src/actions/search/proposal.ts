import type { App, AppSource } from '../../model/app.js';
import { equal, type JsonObject, objectAt } from '../../model/json.js';
import { groupBy } from '../../model/memo.js';
import { withValue } from '../../model/paths.js';
import type { Problem } from '../../model/problem.js';
import { keyOf } from '../../model/resource.js';
import type { ActionContext } from '../context.js';
import type { EditBase, Expectation, Proposal } from '../edit/types.js';
import { checkLive } from '../edit/verify.js';
import { type AppObject, changedObjects, objectIn } from '../repository/objects.js';
import { containersIn } from '../workload/pod-template.js';
import { Draft } from './draft.js';
import { Search } from './index.js';
import { containerWith, describeWant, effectsOf, isMet, type Want } from './wants.js';

/** What is wanted of an app on one cluster. */
export interface Goal {
  source: AppSource;
  before: App;
  wants: Want[];
  /** The workload that was named, if one was. */
  templateOwner?: AppObject;
  /** A change that is made first, such as of the chart's version. The wants are read from its rendering. */
  start?: { draft: Draft; app: App; search: Search; mismatch(app: App): string | undefined };
}

/** By name, since a webhook may have added containers to the live object. */
function withWants<T extends JsonObject>(object: T, wants: Want[]): T {
  return containersIn(object).reduce((result, { name, path }) => {
    const own = wants.filter(
      ({ container }) => container.name === name && equal(container.path.slice(0, -1), path.slice(0, -1)),
    );
    return withValue(result, path, own.reduce(containerWith, objectAt(result, ...path) ?? {}));
  }, object);
}

/** What the live objects lack of the wants. */
export async function checkWantsLive(
  context: ActionContext,
  source: AppSource,
  wants: Want[],
  fault = 'does not take the change',
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const own of groupBy(wants, ({ object }) => keyOf(object)).values()) {
    const { object } = own[0] as Want;
    const wanted = { ...object, resource: withWants(object.resource, own) };
    problems.push(
      ...(await checkLive(context, source, wanted, (live) => (equal(withWants(live, own), live) ? undefined : fault))),
    );
  }
  return problems;
}

/** A hook, or a Job with a time to live, may be gone by the time that it is read. */
export function staysLive({ kind, resource }: AppObject): boolean {
  const isHook = Object.keys(resource.metadata.annotations ?? {}).some((key) => key.endsWith('/hook'));
  return !isHook && kind !== 'Job';
}

function expectationOf({ source, before, wants, templateOwner, start }: Goal, after: App): Expectation {
  const baseline = start?.app ?? before;
  const checked = wants.filter(
    ({ object, isKept }) => !isKept && (templateOwner ?? staysLive(object)) && objectIn(after, object),
  );
  const owners = [...new Map(checked.map(({ object }) => [keyOf(object), object])).values()];
  return {
    source,
    before,
    templateOwner,
    templateOwners: owners,
    touches: [...owners, ...changedObjects(before, after)],
    mismatch(app) {
      const unmet = wants.find((want) => !isMet(app, want));
      return (
        start?.mismatch(app) ??
        (unmet ? `${describeWant(unmet)} is overridden` : effectsOf(baseline, app, wants).unasked)
      );
    },
    readBack: (context, only = owners) =>
      checkWantsLive(
        context,
        source,
        checked.filter(({ object }) => only.some((each) => keyOf(each) === keyOf(object))),
      ),
  };
}

/** Searches for the edit that meets the goals, one cluster after another. Rejects with the candidates if there is none. */
export async function proposalFor(base: EditBase, goals: Goal[]): Promise<Omit<Proposal, 'subject'>> {
  let draft = goals[0]?.start?.draft ?? new Draft(base.tree);
  const expectations: Expectation[] = [];
  const otherUses: Proposal['otherUses'] = [];
  const declarations: Proposal['declarations'] = [];
  for (const goal of goals) {
    const { source, wants, start } = goal;
    const before = start?.app ?? goal.before;
    const search = start?.search ?? new Search(base, source);
    const found = await search.meet(wants, before, { draft, app: await search.appIn(draft, before) });
    draft = found.draft;
    expectations.push(expectationOf(goal, found.app));
    otherUses.push(
      ...effectsOf(before, found.app, wants).uses.map(({ object, field }) => ({
        cluster: source.cluster,
        object,
        field,
      })),
    );
    declarations.push(...search.declarations);
  }
  const { changes } = draft;
  return {
    expectations,
    otherUses,
    declarations,
    strategies: [async () => changes],
    manualFix: async () => `edit ${changes.map(({ path }) => path).join(' and ')} by hand`,
  };
}
