import { type AppRef, appKey, type Rendering, type Resolved } from '../model/app.js';

/** Past this many objects, the renderings that were used longest ago are dropped, and made again when needed. */
const MOST_OBJECTS = 20_000;

interface Entry {
  rendering: Promise<Rendering>;
  /** The apps whose latest inputs these are. */
  users: Set<string>;
  /** The app that it was made for. */
  maker: string;
  objects: number;
}

/** A release also depends on the app's own objects, which the input key leaves out. */
function mayBeKept({ errors, release }: Rendering): boolean {
  return errors.length === 0 && !release?.memory;
}

/** Two clusters must not get the same generated password. */
function suitsAnyCluster({ release, resources }: Rendering): boolean {
  return !release && !resources.some(({ volatileAt }) => volatileAt);
}

/** A session's renderings. Each lasts until the last app that uses it has other inputs. */
export class Renderings {
  /** Least recently used first. */
  private readonly entries = new Map<string, Entry>();
  private readonly keys = new Map<string, string>();
  private objects = 0;

  constructor(private readonly mostObjects = MOST_OBJECTS) {}

  /** Whether one more would displace another. */
  get isFull(): boolean {
    return this.objects >= this.mostObjects;
  }

  /** Renders once for each distinct input, and once for all the clusters of an app where the inputs are `portable`. */
  async render(app: AppRef, resolved: Resolved): Promise<Rendering> {
    const inputKey = resolved.inputKey ?? resolved.localKey;
    if (!inputKey) return resolved.render();
    const user = appKey(app);
    const ownKey = `${user}\n${inputKey}`;
    if (!resolved.portable || this.entries.has(ownKey)) return this.use(ownKey, user, resolved).rendering;
    // By name too: each app decrypts for itself, which is how its secrets come to be hidden in what is said of it.
    const entry = this.use(`\n${app.name}\n${inputKey}`, user, resolved);
    const rendering = await entry.rendering;
    return entry.maker === user || suitsAnyCluster(rendering) ? rendering : this.use(ownKey, user, resolved).rendering;
  }

  private use(key: string, user: string, resolved: Resolved): Entry {
    const before = this.keys.get(user);
    if (before !== undefined && before !== key) this.leave(before, user);
    const entry = this.entries.get(key) ?? this.make(key, user, resolved);
    this.entries.delete(key);
    this.entries.set(key, entry);
    this.keys.set(user, key);
    entry.users.add(user);
    return entry;
  }

  private make(key: string, maker: string, resolved: Resolved): Entry {
    const entry: Entry = { rendering: resolved.render(), users: new Set(), maker, objects: 0 };
    const settle = (rendering?: Rendering): void => {
      if (this.entries.get(key) !== entry) return;
      if (rendering && mayBeKept(rendering)) this.keep(entry, rendering);
      else this.drop(key);
    };
    entry.rendering.then(settle, () => settle());
    return entry;
  }

  private keep(entry: Entry, { resources }: Rendering): void {
    entry.objects = resources.length;
    this.objects += entry.objects;
    for (const [key, other] of this.entries) {
      if (this.objects <= this.mostObjects) return;
      if (other !== entry && other.objects > 0) this.drop(key);
    }
  }

  private leave(key: string, user: string): void {
    const users = this.entries.get(key)?.users;
    if (users?.delete(user) && users.size === 0) this.drop(key);
  }

  private drop(key: string): void {
    const entry = this.entries.get(key);
    if (!entry) return;
    this.entries.delete(key);
    this.objects -= entry.objects;
    for (const user of entry.users) this.keys.delete(user);
  }
}
