import { TrueupError } from '../../model/problem.js';
import { bodyOf } from './body.js';
import { applyOf, plannedFor, secretPointers, serverWarnings } from './change.js';
import { diffOf } from './diff.js';
import { incomingCrd, isNewNamespace } from './foresight.js';
import { crdNameOf, isFoundation } from './kinds.js';
import { type Judgement, previewBySchema, previewInStandIn } from './stand-in.js';
import type { Context, Item, Verdict } from './types.js';

/** How long the server may take to act on a CRD, role or class that it has just accepted. */
export const SETTLE_MS = 10_000;

const UNREAD_DIFF = '@@ a new object @@';
const MADE_BY_CLUSTER = 'The cluster makes one in every namespace. If it does so first, that one is adopted.';

function madeByCluster({ id }: Item): boolean {
  return id.group === '' && id.kind === 'ServiceAccount' && id.name === 'default';
}

export async function planCreate(context: Context, item: Item): Promise<Verdict> {
  const shared = item.desired.sharedAs !== undefined;
  if (shared && !(item.id.kind === 'Namespace' && isNewNamespace(context, item.id.name))) {
    throw new TrueupError('missing', 'it does not exist, and this app only adds to it');
  }
  const { body, notes } = await bodyOf(context, item, undefined);
  const write = applyOf(item, body);
  const incoming = incomingCrd(context, item);
  let judgement: Judgement = { verified: shared ? 'stand-in' : 'server' };
  let warnings: string[] = [];
  if (incoming) {
    judgement = await previewBySchema(incoming.crd, body);
    if (!(await context.ledger.mayWrite(item.type, item.id.namespace))) {
      throw new TrueupError('forbidden', `the credentials may not create ${crdNameOf(item.type)}`);
    }
  } else if (isNewNamespace(context, item.id.namespace)) judgement = await previewInStandIn(context, item, body);
  else ({ warnings } = await context.previewer.dryRun(write));

  const known = context.inventory.members.get(item.key);
  // The planner itself reads the diffs of namespaces.
  const unread = context.terse && !isFoundation(item.id);
  const planned = plannedFor(context, item, shared ? 'update' : 'create', {
    steps: shared ? [] : [{ write }],
    after: body,
    changedPaths: [[]],
    unjudgedRules: judgement.unjudgedRules,
    deferredMs: incoming || shared || judgement.verified === 'none' ? SETTLE_MS : undefined,
    change: {
      verified: judgement.verified,
      // Git's own words: the server's answer would add defaults and made-up addresses.
      diff: unread ? UNREAD_DIFF : await diffOf(undefined, body, secretPointers(context, item)),
      cause: known?.uid && known.digest === item.digest && !known.hook ? 'drift' : undefined,
      notes: [...notes, ...(judgement.notes ?? []), ...(madeByCluster(item) ? [MADE_BY_CLUSTER] : [])],
    },
  });
  return { planned, warnings: serverWarnings(planned, warnings) };
}
