import pLimit from 'p-limit';
import { EVENTS, PODS } from '../../cluster/built-in.js';
import { redactedFor } from '../../log/secrets.js';
import type { App, AppRef } from '../../model/app.js';
import { numberAt, stringAt } from '../../model/json.js';
import type { Change, HistoryEntry } from '../../model/outcome.js';
import { TrueupError } from '../../model/problem.js';
import type { Resource } from '../../model/resource.js';
import { shortCommit } from '../../report/words.js';
import type { Catalog } from '../../sync/catalog.js';
import { changesBetween } from '../../sync/compare.js';
import type { Session } from '../../sync/session.js';
import { readActions, readHistory } from '../../sync/status.js';
import { findNode, readTree } from './tree.js';
import type { Inspector, LogRequest, ObjectEvent } from './types.js';

const MOST_EVENTS = 50;
const LOG_TAIL = { tailLines: 200, limitBytes: 512 * 1024 };

/** Old and new reporters of Events fill in different fields. */
function eventOf(event: Resource): ObjectEvent {
  const paths = [['series', 'lastObservedTime'], ['lastTimestamp'], ['eventTime'], ['metadata', 'creationTimestamp']];
  return {
    time: paths.map((path) => stringAt(event, ...path)).find(Boolean) ?? '',
    isWarning: event.type === 'Warning',
    reason: stringAt(event, 'reason') ?? '',
    message: stringAt(event, 'message') ?? '',
    count: numberAt(event, 'series', 'count') ?? numberAt(event, 'count') ?? 1,
  };
}

async function readEvents(session: Session, app: AppRef, uid: string): Promise<ObjectEvent[] | undefined> {
  const { nodes, reader } = await readTree(session, app);
  const node = findNode(nodes, uid);
  if (!node) return undefined;
  // The Events of a cluster-scoped object are kept in `default`.
  const query = { namespace: node.namespace ?? 'default', fieldSelector: `involvedObject.uid=${uid}` };
  const events: ObjectEvent[] = [];
  for await (const { items } of reader.list(EVENTS, query)) events.push(...items.map(eventOf));
  return events.sort((a, b) => Date.parse(b.time) - Date.parse(a.time)).slice(0, MOST_EVENTS);
}

async function readLog(session: Session, app: AppRef, { uid, ...query }: LogRequest): Promise<string | undefined> {
  const { nodes, reader } = await readTree(session, app);
  const { namespace, name, containers } = findNode(nodes, uid) ?? {};
  if (!namespace || !name || !containers?.includes(query.container)) return undefined;
  return reader.log({ type: PODS, namespace, name }, { ...query, ...LOG_TAIL });
}

/** Renders the app again at the commit and the pins of each entry. The cluster keeps no manifests. */
async function compare(
  catalog: Catalog | undefined,
  ref: AppRef,
  from: HistoryEntry,
  to: HistoryEntry,
): Promise<Change[]> {
  const app = catalog?.find(ref);
  if (!catalog || !app)
    throw new TrueupError('unknown-app', 'git does not list this app now, so it cannot be rendered');
  const render = async ({ revision, pins }: HistoryEntry): Promise<App> => {
    if (!revision) throw new TrueupError('render', 'that sync failed before it had a commit');
    const rendered = await catalog.load(app, { ref: revision, pins });
    const [error] = rendered.errors;
    if (error)
      throw new TrueupError(
        error.code,
        `${shortCommit(revision)} does not render: ${error.message}`,
        error.source,
        error.mentions,
      );
    return rendered;
  };
  return redactedFor(app.name, await changesBetween(await render(from), await render(to)));
}

/** `current` is asked each time, since a reload replaces the session. */
export function createInspector(current: () => { session: Session; catalog?: Catalog }): Inspector {
  // Visitors must not crowd out the syncs.
  const oneAtATime = pLimit(1);
  return {
    async tree(app) {
      const { nodes, lacks } = await readTree(current().session, app);
      return { nodes, lacks };
    },
    events: (app, uid) => readEvents(current().session, app, uid),
    log: (app, request) => readLog(current().session, app, request),
    history: (app) => readHistory(current().session, app),
    actions: (app) => readActions(current().session, app),
    async compare(app, ...times) {
      const history = await readHistory(current().session, app);
      const [from, to] = times.map((time) => history.find((entry) => entry.time === time));
      return from && to && oneAtATime(() => compare(current().catalog, app, from, to));
    },
  };
}
