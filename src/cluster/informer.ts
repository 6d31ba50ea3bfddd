import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../log/logger.js';
import { messageOf } from '../model/problem.js';
import { groupKind, type Identity, type Metadata } from '../model/resource.js';
import { revisionOf } from './identity.js';
import { type ApiType, ClientClosed, hasStatus, type Query, type Reader } from './types.js';

export interface Versioned {
  resourceVersion: string;
}

export interface ObjectChange<T> {
  object: Identity;
  before?: T;
  after?: T;
}

export interface InformerOptions<T> {
  /** Reduces an object's metadata to what the cache stores. */
  keep(type: ApiType, metadata: Metadata): T;
  /** Called for each change, including those that a relist finds after the watch was down. */
  onChange(change: ObjectChange<T>): void;
  /** A list came with an older resourceVersion than had been seen. */
  onRewind?(): void;
  /** For how long a watch is trusted before the cache is checked against a list. */
  relistMs?: number;
  log: Logger;
}

const MIN_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;
/** Between lists, where RBAC allows no watch. */
const FORBIDDEN_PAUSE_MS = 60_000;
const RELIST_MS = 600_000;
const IDLE_MS = 3_600_000;

/**
 * Lists and watches the metadata that one query selects. It stops by itself when it is empty and nobody reads it.
 * A watch is never resumed, but follows a new list: a rebuilt server accepts a version that it has not reached, and
 * then stays silent.
 */
export class Informer<T extends Versioned> {
  /** True while the items are listed and the watch is up. */
  current = false;
  ended = false;
  private items?: Map<string, T>;
  private version?: string;
  private readAt = performance.now();
  private attempt = new AbortController();
  private waiting: { resolve(items: Map<string, T>): void; reject(error: unknown): void }[] = [];

  constructor(
    private readonly reader: Reader,
    private readonly type: ApiType,
    private readonly query: Query,
    private readonly options: InformerOptions<T>,
  ) {}

  /** By `namespace/name`. Unless the watch is working, the answer comes from a list, or is that list's error. */
  read(): Promise<ReadonlyMap<string, T>> {
    this.readAt = performance.now();
    if (this.current && this.items) return Promise.resolve(this.items);
    this.relist();
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  /** Stops trusting the watch. */
  relist(): void {
    this.current = false;
    this.attempt.abort();
  }

  end(): void {
    this.ended = true;
    this.relist();
  }

  async run(): Promise<void> {
    let failures = 0;
    while (!this.ended) {
      const began = performance.now();
      let forbidden = false;
      try {
        await this.list();
        await this.follow();
      } catch (error) {
        forbidden = hasStatus(error, 403);
        if (error instanceof ClientClosed) this.end();
        if (!this.ended) this.logFailure(error, failures);
      }
      this.current = false;
      if (!this.items?.size && performance.now() - this.readAt > IDLE_MS) this.end();
      failures = performance.now() - began > 2 * MAX_PAUSE_MS ? 0 : failures + 1;
      if (failures > 0) await this.pause(failures, forbidden ? FORBIDDEN_PAUSE_MS : MAX_PAUSE_MS);
    }
    for (const { reject } of this.waiting.splice(0)) reject(new Error('the watch has ended'));
  }

  private logFailure(error: unknown, failures: number): void {
    const fields = { kind: groupKind(this.type), namespace: this.query.namespace, error: messageOf(error) };
    // One break is routine: servers restart, and history expires.
    this.options.log[failures === 5 ? 'warn' : 'debug'](fields, 'a watch is down; listing in its place');
  }

  private async pause(failures: number, longest: number): Promise<void> {
    if (this.ended || this.waiting.length > 0) return;
    this.attempt = new AbortController();
    const ms = Math.min(MIN_PAUSE_MS * 2 ** (failures - 1), longest) * (0.5 + Math.random() / 2);
    await sleep(ms, undefined, { signal: this.attempt.signal }).catch(() => {});
  }

  private async list(): Promise<void> {
    const items = new Map<string, T>();
    let version = '';
    try {
      for await (const page of this.reader.listMetadata(this.type, this.query)) {
        for (const item of page.items) items.set(keyIn(item), this.options.keep(this.type, item));
        version = page.resourceVersion;
      }
    } catch (error) {
      // The kind has gone, and its objects with it.
      if (hasStatus(error, 404)) this.replace(new Map());
      if (!this.items?.size) this.end();
      for (const { reject } of this.waiting.splice(0)) reject(error);
      throw error;
    }
    if (revisionOf(version) < revisionOf(this.version ?? '')) this.options.onRewind?.();
    this.version = version;
    this.current = !this.ended;
    this.replace(items);
    for (const { resolve } of this.waiting.splice(0)) resolve(items);
  }

  private replace(items: Map<string, T>): void {
    const old = this.items;
    this.items = items;
    if (!old) return;
    for (const key of new Set([...old.keys(), ...items.keys()])) this.notify(key, old.get(key), items.get(key));
  }

  private async follow(): Promise<void> {
    if (this.ended) return;
    this.attempt = new AbortController();
    // Spread out, so that watches which started together are not all listed together.
    const relistMs = (this.options.relistMs ?? RELIST_MS) * (0.8 + Math.random() * 0.2);
    const timer = setTimeout(() => this.relist(), relistMs).unref();
    await this.applyEvents(this.attempt.signal).finally(() => clearTimeout(timer));
  }

  private async applyEvents(signal: AbortSignal): Promise<void> {
    const onOpen = (): void => {
      this.current = !signal.aborted;
    };
    const options = { ...this.query, resourceVersion: this.version, metadataOnly: true, signal, onOpen };
    for await (const { type, object } of this.reader.watch(this.type, options)) {
      if (signal.aborted) return;
      this.version = object.metadata.resourceVersion;
      if (type === 'BOOKMARK') continue;
      const key = keyIn(object.metadata);
      const before = this.items?.get(key);
      const after = type === 'DELETED' ? undefined : this.options.keep(this.type, object.metadata);
      if (after) this.items?.set(key, after);
      else this.items?.delete(key);
      this.notify(key, before, after);
    }
  }

  private notify(key: string, before: T | undefined, after: T | undefined): void {
    if (this.ended || before?.resourceVersion === after?.resourceVersion) return;
    const [namespace = '', name = ''] = key.split('/');
    this.options.onChange({ object: { group: this.type.group, kind: this.type.kind, namespace, name }, before, after });
  }
}

function keyIn({ namespace = '', name }: Metadata): string {
  return `${namespace}/${name}`;
}
