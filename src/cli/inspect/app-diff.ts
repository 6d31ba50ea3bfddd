import type { AppRef, AppSource, Rendering, Resolved } from '../../model/app.js';
import { groupBy } from '../../model/memo.js';
import type { AppOutcome, Change } from '../../model/outcome.js';
import { usesHelm } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { describe, splitApiVersion } from '../../model/resource.js';
import { failed, merged } from '../../render/rendering.js';
import { inheritedAmong, needsCluster } from '../../sync/commit-rehearsal/faults.js';
import type { AppStep } from '../../sync/commit-rehearsal/types.js';
import { changesBetween, newlyAbsent } from '../../sync/compare.js';

/** An app as each of the two commits lists it. */
export interface Pair extends AppRef {
  /** The app as either commit has it. */
  app: AppSource;
  base?: AppSource;
  head?: AppSource;
}

type Findings = Pick<AppOutcome, 'changes' | 'errors' | 'warnings' | 'unchanged'> &
  Pick<AppStep, 'inherited' | 'touched'>;

const NOTHING: Findings = { changes: [], errors: [], warnings: [], unchanged: 0, inherited: [] };

function resolve(app: AppSource | undefined, mayBeMissing: boolean): Promise<Resolved> {
  const standIn = (rendering: Rendering): Resolved => ({ revision: '', render: async () => rendering });
  if (!app) return Promise.resolve(standIn(merged([])));
  return app.resolve({ sealed: true }).catch((error: unknown) => {
    const isNew = mayBeMissing && error instanceof TrueupError && error.code === 'missing-path';
    return standIn(isNew ? merged([]) : failed(error));
  });
}

function whyKept(
  { apiVersion, kind, namespace = '', name, source = '' }: Change,
  app: AppSource,
  head: Rendering,
): string | undefined {
  if (!app.policy.prune) return 'the app has prune = false';
  return head.spare?.({ group: splitApiVersion(apiVersion).group, kind, namespace, name, source });
}

async function findingsOf(
  { app, base, head }: Pair,
  from: Resolved,
  to: Resolved,
  rehearsing: boolean,
): Promise<Findings> {
  if (!head)
    return {
      ...NOTHING,
      warnings: [{ code: 'orphaned', message: 'the app leaves git; its objects are left running' }],
    };
  // An app that stands in for a removed one has no namespace of its own.
  const [was, is] = [(base ?? app).namespace, head.ending ? base?.namespace : head.namespace];
  if (from.inputKey !== undefined && from.inputKey === to.inputKey && was === is) return NOTHING;
  const [before, after] = await Promise.all([from.render(), to.render()]);
  const inherited = rehearsing ? inheritedAmong(after.errors, before.errors) : [];
  const errors = after.errors.filter((error) => !inherited.includes(error));
  // After a failed render, a missing object may not have been removed.
  if (errors.length > 0 || inherited.some(needsCluster)) return { ...NOTHING, errors, inherited };
  const warnings = after.warnings.filter(({ message }) => !before.warnings.some((old) => old.message === message));
  if (before.errors[0]) {
    const message = `the base does not render whole, so some of these objects may not be new: ${before.errors[0].message}`;
    warnings.push({ code: 'broken-base', message, source: before.errors[0].source });
  }
  const all = await changesBetween({ ...before, namespace: was }, { ...after, namespace: is });
  const changes: Change[] = [];
  for (const change of all) {
    const why = change.action === 'delete' ? whyKept(change, head, after) : undefined;
    if (why)
      warnings.push({ code: 'kept', message: `${describe(change)} is not pruned: ${why}`, source: change.source });
    else changes.push(change);
  }
  changes.push(...newlyAbsent(before, after));
  const unchanged = Math.max(0, after.resources.length - all.filter(({ action }) => action !== 'delete').length);
  const asksCluster = usesHelm(to.pins);
  const touched =
    rehearsing && all.length + changes.length > 0
      ? { base: before, head: after, asksCluster, inputs: to.inputs ?? [''] }
      : undefined;
  return { changes, errors: [], warnings, unchanged, inherited, touched };
}

/** For a rehearsal, the errors that the base has too are set apart, and the renderings of a touched app are kept. */
export async function diffApp(pair: Pair, revision: string, rehearsing: boolean): Promise<AppStep> {
  const [from, to] = await Promise.all([resolve(pair.base, true), resolve(pair.head, false)]);
  const { inherited, touched, ...findings } = await findingsOf(pair, from, to, rehearsing);
  const ok = findings.errors.length === 0;
  const state = !pair.head ? 'orphaned' : !ok ? 'failed' : findings.changes.length > 0 ? 'out-of-sync' : 'synced';
  const { name, cluster, integration } = pair.app;
  const outcome: AppOutcome = { name, cluster, integration, revision, ok, state, health: 'unknown', ...findings };
  return { name, cluster, base: pair.base, head: pair.head, outcome, inherited, touched };
}

/** An object that leaves one app for another is handed over, and must not be shown as deleted. */
export function withMoves(apps: AppOutcome[]): AppOutcome[] {
  const keyIn = (app: AppOutcome, change: Change): string =>
    `${app.cluster} ${splitApiVersion(change.apiVersion).group} ${describe(change)}`;
  const created = apps.flatMap((app) =>
    app.changes.filter(({ action }) => action === 'create').map((change) => ({ app, change })),
  );
  const takers = groupBy(created, ({ app, change }) => keyIn(app, change));
  return apps.map((app) => {
    const takerOf = (change: Change): string | undefined =>
      change.action === 'delete' ? takers.get(keyIn(app, change))?.[0]?.app.name : undefined;
    const moves = app.changes.filter(takerOf).map((change) => ({
      code: 'moved',
      message: `${describe(change)} moves to app ${takerOf(change)}`,
      source: change.source,
    }));
    return { ...app, changes: app.changes.filter((change) => !takerOf(change)), warnings: [...app.warnings, ...moves] };
  });
}
