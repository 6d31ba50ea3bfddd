// Renders the units of a tree until no new one appears, and none would read anything else than it did.

import pLimit from 'p-limit';
import { equal } from '../../model/json.js';
import { usesHelm } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { failed } from '../../render/rendering.js';
import type { ContentsCache } from './contents.js';
import { Graph, type Member, type Reading } from './graph.js';
import { Inquiry, policyOf, type TreeAt } from './scope.js';
import type { Unit } from './types.js';

const UNITS_AT_ONCE = 8;
/** A unit that reads what its own children render may never settle. */
const MAX_READINGS = 25;

interface Attempt extends Reading {
  /** As it stood in the graph when it was read. */
  member: Member;
  inquiry: Inquiry;
  count: number;
}

type Rendered = Omit<Reading, 'unit' | 'makers'>;

/**
 * Most units define nothing, and are rendered here without their cluster, which may be slow or down. One that fails or
 * that defines units is rendered again with its cluster's capabilities.
 */
async function render(
  tree: TreeAt,
  member: Member,
  unit: Unit,
  inquiry: Inquiry,
  cache: ContentsCache,
): Promise<Rendered> {
  const request = { sealed: tree.sealed, pins: tree.pins };
  const attempt = async (capabilities?: Parameters<Unit['resolve']>[0]['capabilities']): Promise<Rendered> => {
    const resolved = await inquiry.resolve(unit, { ...request, capabilities });
    const { files = tree.root, pins, places } = resolved;
    const rendered = await cache.of(resolved).then(
      (contents): Rendered => ({ contents, errors: [], files, pins, places }),
      (error: unknown): Rendered => ({ errors: failed(error).errors }),
    );
    if (capabilities || !usesHelm(pins) || rendered.contents?.definitions.length === 0) return rendered;
    const cluster = unit.cluster ?? member.definition?.cluster ?? tree.settings.cluster;
    const reader = tree.context.clusterReader?.({ name: member.name, cluster, policy: policyOf(unit, tree.settings) });
    return reader ? attempt(reader.capabilities) : rendered;
  };
  return attempt();
}

async function read(tree: TreeAt, member: Member, inquiry: Inquiry, cache: ContentsCache): Promise<Reading> {
  const { tool } = tree;
  const { makers } = inquiry;
  let unit: Unit | undefined;
  try {
    unit = await (member.definition ? tool.open(member.definition, inquiry.scope()) : tool.root(inquiry.scope()));
    return { unit, makers, ...(await render(tree, member, unit, inquiry, cache)) };
  } catch (error) {
    return { unit, makers, errors: failed(error).errors };
  }
}

async function isCurrent(attempt: Attempt | undefined, member: Member, graph: Graph, waits: boolean): Promise<boolean> {
  if (!attempt) return false;
  if (attempt.count > MAX_READINGS) return true;
  return (
    (waits || !attempt.inquiry.isWaiting) &&
    attempt.member.parent?.unit === member.parent?.unit &&
    equal(attempt.member.definition?.resource, member.definition?.resource) &&
    (await attempt.inquiry.stillHolds(graph))
  );
}

function unsettled({ definition }: Member, { unit }: Attempt): Reading {
  const message = `it was read ${MAX_READINGS} times, and what it reads from other units keeps changing with what it renders`;
  return { unit, makers: new Set(), errors: failed(new TrueupError('cycle', message, definition?.source)).errors };
}

export async function discover(tree: TreeAt, cache: ContentsCache): Promise<Graph> {
  const attempts = new Map<string, Attempt>();
  const limit = pLimit(UNITS_AT_ONCE);
  // The cluster is asked for an input only once every unit that could render it has had its turn.
  for (let waits = true; ; ) {
    const graph = new Graph(tree.tool, tree.settings, attempts);
    const members = [...graph.members.values()];
    const current = await Promise.all(members.map((each) => isCurrent(attempts.get(each.id), each, graph, waits)));
    const stale = members.filter((_, i) => !current[i]);
    if (stale.length === 0 && !waits) return graph;
    if (stale.length === 0) waits = false;
    await limit.map(stale, async (member) => {
      const last = attempts.get(member.id);
      const count = (last?.count ?? 0) + 1;
      const inquiry = new Inquiry(tree, graph, member, waits);
      const reading = last && count > MAX_READINGS ? unsettled(member, last) : await read(tree, member, inquiry, cache);
      attempts.set(member.id, { ...reading, member, inquiry, count });
    });
  }
}
