import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type ClientHttp2Session, type ClientHttp2Stream, connect } from 'node:http2';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { type Json, type JsonObject, stringAt } from '../src/model/json.js';
import type { Resource } from '../src/model/resource.js';
import type { Sandbox } from '../src/sandbox/index.js';
import { pathOf } from './workload.js';

/** The benchmark's own way to a server. Its requests are not counted. */
export class Admin {
  private session?: ClientHttp2Session;

  constructor(private readonly sandbox: Sandbox) {}

  private open(method: string, path: string, type = 'json'): ClientHttp2Stream {
    // The server closes a connection that has been idle for 90 s, as during a long sync.
    if (!this.session || this.session.closed || this.session.destroyed)
      this.session = connect(this.sandbox.server, { ca: readFileSync(this.sandbox.caFile) });
    const authorization = `Bearer ${this.sandbox.token}`;
    return this.session.request({
      ':method': method,
      ':path': path,
      authorization,
      'content-type': `application/${type}`,
    });
  }

  async request(method: string, path: string, body?: Json, type?: string): Promise<JsonObject> {
    const stream = this.open(method, path, type);
    if (body) stream.end(JSON.stringify(body));
    const answer: JsonObject = JSON.parse(await text(stream));
    if (answer.status === 'Failure') throw new Error(`${method} ${path}: ${answer.message}`);
    return answer;
  }

  async create(objects: Resource[]): Promise<void> {
    await pLimit(16).map(objects, async (object) => {
      await this.request('POST', pathOf(object).replace(/\/[^/]+$/, ''), object);
    });
  }

  /** Opens a watch on one object. The function that it gives waits for a later state that passes a test. */
  async watch(object: Resource): Promise<(passes: (live: Json) => boolean) => Promise<void>> {
    const path = pathOf(object).replace(
      /\/([^/]+)$/,
      '?watch=1&resourceVersion=0&timeoutSeconds=60&fieldSelector=metadata.name%3D$1',
    );
    const stream = this.open('GET', path);
    const events = createInterface({ input: stream })[Symbol.asyncIterator]();
    // The first event is the object as it stands.
    await events.next();
    return async (passes) => {
      for await (const line of events) if (passes(JSON.parse(line).object)) return stream.close();
      throw new Error(`${object.metadata.name} did not change within a minute`);
    };
  }

  /** Calls `onEvent` with each later state of the objects at a list's path. Gives the function that ends the watch. */
  async follow(list: string, onEvent: (live: Resource) => void): Promise<() => void> {
    const version = stringAt(await this.request('GET', `${list}&limit=1`), 'metadata', 'resourceVersion');
    const stream = this.open('GET', `${list}&watch=1&resourceVersion=${version}`);
    createInterface({ input: stream }).on('line', (line) => onEvent(JSON.parse(line).object));
    await once(stream, 'response');
    return () => stream.close();
  }

  close(): void {
    this.session?.destroy();
  }
}
