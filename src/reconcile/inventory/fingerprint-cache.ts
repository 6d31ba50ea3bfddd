import { hash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { once } from '../../model/memo.js';
import { VERSION } from '../../model/version.js';
import type { InventoryConfigMap } from './config-map.js';
import type { AppRecord } from './record.js';

/** What a pass learnt that is not worth a write to the cluster. It holds only while the inventory stands still. */
export interface CachedFingerprints extends Pick<AppRecord, 'inputKey' | 'rulesKey' | 'settled'> {
  fingerprints: Record<string, string>;
}

/** In memory and on disk. A file that is missing, damaged or from another version costs requests and nothing else. */
export class FingerprintCache {
  private readonly known = new Map<string, { stamp: string; notes?: CachedFingerprints }>();
  private readonly folder: string;
  // Most apps have no notes, and one listing is far cheaper than a failed open for each.
  private readonly files = once(async () => new Set(await readdir(this.folder).catch(() => [])));

  constructor(cacheDir: string) {
    this.folder = join(cacheDir, 'fingerprints');
  }

  async read(head: InventoryConfigMap): Promise<CachedFingerprints | undefined> {
    const stamp = stampOf(head);
    const known = this.known.get(head.uid);
    if (known) return known.stamp === stamp ? known.notes : undefined;
    const files = await this.files();
    const isThere = files.size > 0 && files.has(basename(this.fileOf(head)));
    const [seal, body = ''] = isThere ? (await readFile(this.fileOf(head), 'utf8').catch(() => '')).split('\n') : [];
    const notes = seal && seal === sealOf(stamp, body) ? (JSON.parse(body) as CachedFingerprints) : undefined;
    this.known.set(head.uid, { stamp, notes });
    return notes;
  }

  async write(head: InventoryConfigMap, notes: CachedFingerprints): Promise<void> {
    const stamp = stampOf(head);
    this.known.set(head.uid, { stamp, notes });
    const body = JSON.stringify(notes);
    const draft = `${this.fileOf(head)}.${process.pid}`;
    try {
      await mkdir(this.folder, { recursive: true });
      await writeFile(draft, `${sealOf(stamp, body)}\n${body}`, { mode: 0o600 });
      await rename(draft, this.fileOf(head));
    } catch {
      // A read-only or full disk must not fail a sync.
    }
  }

  private fileOf({ uid }: InventoryConfigMap): string {
    return join(this.folder, hash('sha256', uid).slice(0, 32));
  }
}

function stampOf({ uid, record }: InventoryConfigMap): string {
  return `${VERSION} ${uid} ${record.serial}`;
}

function sealOf(stamp: string, body: string): string {
  return hash('sha256', `${stamp}\n${body}`);
}
