import { hash } from 'node:crypto';
import { type AppRef, appKey } from '../model/app.js';
import { UsageError } from '../model/problem.js';

export interface Shard {
  id: number;
  count: number;
  /** Whole clusters are shared out, in place of apps. */
  byCluster?: true;
}

const MOST_SHARDS = 1024;

/**
 * Rendezvous hashing: going from N shards to N + 1 moves only the apps that the new shard takes.
 * Two versions may run side by side, so the result must never change.
 */
export function shardOf(app: AppRef, count: number): number {
  if (count === 1) return 0;
  // `INTEGRATION/NAMESPACE`: the apps of one namespace follow each other, so they stay together.
  return highestScoring(appKey({ cluster: app.cluster, name: app.name.slice(app.name.indexOf('/') + 1) }), count);
}

/** The same for a whole cluster. */
export function shardOfCluster(cluster: string, count: number): number {
  return highestScoring(cluster, count);
}

function highestScoring(key: string, count: number): number {
  const score = (id: number): number => hash('sha256', `${id}\n${key}`, 'buffer').readUIntBE(0, 6);
  const scores = Array.from({ length: count }, (_, id) => score(id));
  return scores.indexOf(Math.max(...scores));
}

export function shardFor(app: AppRef, { count, byCluster }: Shard): number {
  return byCluster ? shardOfCluster(app.cluster, count) : shardOf(app, count);
}

export function inShard(app: AppRef, shard: Shard): boolean {
  return shardFor(app, shard) === shard.id;
}

/** Whether the shard can have apps on the cluster. */
export function servesCluster(cluster: string, { id, count, byCluster }: Shard): boolean {
  return !byCluster || shardOfCluster(cluster, count) === id;
}

function wholeNumber(text: string, what: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new UsageError('usage', `${what} must be a whole number from ${least} to ${most}, not "${text}"`);
}

export interface ShardFlags {
  shards?: string;
  shardId?: string;
  shardBy?: string;
}

/** From the flags, else `SHARDS`, `SHARD_ID` and `SHARD_BY`. */
export function chooseShard(flags: ShardFlags, env: NodeJS.ProcessEnv): Shard {
  const by = flags.shardBy ?? (env.SHARD_BY || 'app');
  if (by !== 'app' && by !== 'cluster')
    throw new UsageError('usage', `--shard-by (SHARD_BY) must be "app" or "cluster", not "${by}"`);
  return { ...numberShard(flags, env), ...(by === 'cluster' && { byCluster: true }) };
}

/** With no id given, it is the index that ends a StatefulSet pod's name. */
function numberShard(flags: ShardFlags, env: NodeJS.ProcessEnv): Shard {
  const count = wholeNumber(flags.shards ?? (env.SHARDS || '1'), '--shards (SHARDS)', 1, MOST_SHARDS);
  const given = flags.shardId ?? (env.SHARD_ID || undefined);
  if (given !== undefined) return { id: wholeNumber(given, '--shard-id (SHARD_ID)', 0, count - 1), count };
  if (count === 1) return { id: 0, count };
  const index = /-(\d+)$/.exec(env.HOSTNAME ?? '')?.[1];
  if (index === undefined) throw new UsageError('usage', `with ${count} shards, give --shard-id or set SHARD_ID`);
  return { id: wholeNumber(index, `the pod index of ${env.HOSTNAME}`, 0, count - 1), count };
}
