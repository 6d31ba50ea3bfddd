// Weighs each change of the head: accepted, refused, refused at the base too, or not judged.
import { hasStatus } from '../../cluster/types.js';
import { at, listAt } from '../../model/json.js';
import type { Change } from '../../model/outcome.js';
import type { Problem } from '../../model/problem.js';
import { describe, identityFrom, keyOf, splitApiVersion } from '../../model/resource.js';
import { CRD, convertsByWebhook } from '../../reconcile/index.js';
import { alterations, webhookCheck } from './caveats.js';
import type { ClusterStep, Rehearsed } from './cluster.js';
import { doubtAbout, type Gaps, isSameRefusal, NOT_CONVERTED, withAdvice } from './faults.js';
import type { Pinpoint } from './lines.js';
import { refusalOfPods } from './pods.js';
import { type Attempt, identityIn } from './side.js';
import { kindDefinedBy } from './surroundings.js';
import type { Located, Reason, TouchedStep } from './types.js';

const NOT_REACHED: Reason = { code: 'prerequisite', message: 'another error stops the sync before it' };

/** One object's part in the report. */
export interface Entry {
  change?: Change;
  object?: Pick<Change, 'kind' | 'namespace' | 'name' | 'source'>;
  reasons?: Reason[];
  baseFault?: Problem;
  warning?: Problem;
}

export function gapsOf({ surroundings: { known, complete } }: ClusterStep, attempts: Attempt[]): Gaps {
  const names = new Set([...known.base, ...known.head].map(({ kind, name }) => `${kind} ${name}`));
  const refused = attempts.flatMap(({ change, object }) => (change.error && object ? object : []));
  const converting = known.head.filter(({ kind, desired }) => kind === CRD && convertsByWebhook(desired.resource));
  const versionsOf = (key: string, side: Located[]): string[] =>
    side.filter((each) => each.key === key).map(({ desired }) => splitApiVersion(desired.resource.apiVersion).version);
  return {
    complete,
    has: (kind, name) => names.has(`${kind} ${name}`),
    refusedFoundationOf(object) {
      const isMissing = hasStatus(attempts.find((each) => each.object === object)?.refusal, 404);
      const foundation = refused.find((each) =>
        each.kind === CRD
          ? kindDefinedBy(each) === object.kind
          : isMissing && each.kind === 'Namespace' && each.name === object.namespace,
      );
      return foundation && describe(identityFrom(foundation.key));
    },
    convertsByWebhook({ key, kind }) {
      const crd = converting.find((each) => kindDefinedBy(each) === kind)?.desired.resource;
      const stored = listAt(crd, 'spec', 'versions').find((version) => at(version, 'storage'));
      return !!crd && versionsOf(key, [...known.base, ...known.head]).some((used) => used !== at(stored, 'name'));
    },
  };
}

function noted(change: Change, reasons: Reason[]): Change {
  const notes = [...(change.notes ?? []), ...reasons.map(({ message }) => `Not judged: ${message}.`)];
  return { ...change, notes: notes.length > 0 ? notes : undefined };
}

/** Gives a function that weighs one app's changes. */
export async function createWeigher(
  step: ClusterStep,
  rehearsed: Rehearsed,
  gaps: Gaps,
  pinpoint: Pinpoint,
): Promise<(app: TouchedStep) => Promise<Entry[]>> {
  const { steps, surroundings, server } = step;
  const { base, head, assumed } = rehearsed;
  const webhooksFor = webhookCheck(surroundings.known.head);
  const before = new Map(surroundings.touched.base.map((object) => [object.key, object]));
  const discovery = await server.client.discover({ fresh: true });
  const baseAttempts = new Map(
    [...steps, ...surroundings.neighbours.map(({ app }) => app)].flatMap(({ name }) => [...base.runOf(name).attempts]),
  );

  function caveatsOf({ change, object }: Attempt): Reason[] {
    const id = identityIn(change);
    const old = before.get(keyOf(id))?.desired.resource;
    const labels = (object?.desired.resource ?? old)?.metadata.labels ?? {};
    const plural = discovery.preferred(id.group, id.kind)?.plural ?? '';
    const isAssumed = `the namespace ${id.namespace} is neither in git nor supplied, and was taken to exist`;
    return [
      ...webhooksFor({ action: change.action, group: id.group, plural, labels }, id.namespace),
      ...(object ? alterations(object, old) : []),
      ...(object && gaps.convertsByWebhook(object) ? [NOT_CONVERTED] : []),
      ...(assumed.has(id.namespace) ? [{ code: 'cluster-input', message: isAssumed }] : []),
    ];
  }

  /** `written` is the change as the two commits' files show it, if they do. */
  async function entryOf(app: TouchedStep, slot: string, attempt: Attempt, written?: Change): Promise<Entry> {
    const { change: tried, object, refusal } = attempt;
    const { error, applied, notes, ...rest } = tried;
    // What the base could not make is new to the sandbox, though not to git.
    const isOld = tried.action === 'create' && before.has(keyOf(identityIn(tried)));
    const change: Change = {
      ...rest,
      ...(isOld && { action: 'update' }),
      verified: applied || error || tried.verified !== 'none' ? 'rehearsal' : 'none',
      diff: written?.diff ?? tried.diff,
      notes: tried.action === 'replace' ? notes : undefined,
    };
    const shown = (result: Change): Change | undefined => (written || !isOld ? result : undefined);
    if (!error) {
      const reasons = change.verified === 'none' ? [NOT_REACHED] : [];
      reasons.push(...caveatsOf(attempt));
      const pods = applied && notes && object ? await refusalOfPods(object, server.client) : undefined;
      const entry = { change: shown(noted(change, reasons)), reasons };
      if (!pods || !entry.change) return entry;
      const problem = await pinpoint(pods, app, object);
      const isError = app.head?.policy.refusedPods === 'error';
      return isError ? { ...entry, change: { ...entry.change, error: problem } } : { ...entry, warning: problem };
    }
    const doubt = object && doubtAbout(attempt, object, gaps);
    if (doubt) {
      const doubted: Change = { ...change, verified: 'none', notes: [`The sandbox said: ${error.message}`] };
      return { change: shown(noted(doubted, [doubt])), reasons: [doubt] };
    }
    if (isSameRefusal(attempt, baseAttempts.get(slot))) {
      const note = 'The server refuses it, as it does at the base.';
      return { change: shown({ ...change, notes: [note] }), baseFault: error };
    }
    return { change: { ...change, error: await pinpoint(withAdvice(error, refusal), app, object, refusal) } };
  }

  return async (app) => {
    const { attempts, omitted, errors } = head.runOf(app.name);
    // With no cluster, an object's kind may have been taken for a namespaced one.
    const keysOf = (change: Change): string[] => [
      keyOf(identityIn(change)),
      keyOf({ ...identityIn(change), namespace: '' }),
    ];
    const written = new Map(
      app.outcome.changes.flatMap((change) => keysOf(change).map((key) => [key, change] as const)),
    );
    const unmet = new Set(app.outcome.changes);
    const entries: Entry[] = [];
    for (const [slot, attempt] of attempts) {
      const { action } = attempt.change;
      const key = keyOf(identityIn(attempt.change));
      const found = action === 'restart' ? undefined : written.get(key);
      const counterpart = (found?.action === 'delete') === (action === 'delete') ? found : undefined;
      if (found && (counterpart || action === 'delete')) unmet.delete(found);
      const isExact = counterpart && keysOf(counterpart)[0] === key;
      entries.push(await entryOf(app, slot, attempt, isExact || !attempt.change.namespace ? counterpart : undefined));
    }
    for (const change of unmet) {
      const sides = change.action === 'delete' ? base.runOf(app.name).omitted : omitted;
      const reason =
        keysOf(change).flatMap((key) => sides.get(key)?.reason ?? [])[0] ??
        (errors.length > 0 ? NOT_REACHED : undefined);
      // Otherwise the sync has nothing to do for it, or a warning says why a guard keeps it.
      if (reason) entries.push({ change: noted(change, [reason]), reasons: [reason] });
    }
    return entries;
  };
}
