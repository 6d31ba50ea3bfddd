import { hash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { once } from '../../model/memo.js';
import { VERSION } from '../../model/version.js';
import type { InventoryConfigMap } from './config-map.js';
import type { AppRecord } from './record.js';

/** What a pass found out that is not worth a write to the cluster. It is valid only while the inventory is unchanged. */
interface CachedFingerprints extends Pick<AppRecord, 'inputKey' | 'rulesKey' | 'settled'> {
  fingerprints: Record<string, string>;
}

/** In memory and on disk. A file that is missing, damaged or from another version costs requests and nothing else. */
export class FingerprintCache {
  private readonly known = new Map<string, { stamp: string; cached?: CachedFingerprints }>();
  private readonly folder: string;
  // Most apps have no file, and one listing is far cheaper than a failed open for each.
  private readonly files = once(async () => new Set(await readdir(this.folder).catch(() => [])));

  constructor(cacheDir: string) {
    this.folder = join(cacheDir, 'fingerprints');
  }

  async read(configMap: InventoryConfigMap): Promise<CachedFingerprints | undefined> {
    const stamp = stampOf(configMap);
    const known = this.known.get(configMap.uid);
    if (known) return known.stamp === stamp ? known.cached : undefined;
    const files = await this.files();
    const isThere = files.size > 0 && files.has(basename(this.fileOf(configMap)));
    const [checksum, body = ''] = isThere
      ? (await readFile(this.fileOf(configMap), 'utf8').catch(() => '')).split('\n')
      : [];
    const cached =
      checksum && checksum === checksumOf(stamp, body) ? (JSON.parse(body) as CachedFingerprints) : undefined;
    this.known.set(configMap.uid, { stamp, cached });
    return cached;
  }

  async write(configMap: InventoryConfigMap, cached: CachedFingerprints): Promise<void> {
    const stamp = stampOf(configMap);
    this.known.set(configMap.uid, { stamp, cached });
    const body = JSON.stringify(cached);
    const temporary = `${this.fileOf(configMap)}.${process.pid}`;
    try {
      await mkdir(this.folder, { recursive: true });
      await writeFile(temporary, `${checksumOf(stamp, body)}\n${body}`, { mode: 0o600 });
      await rename(temporary, this.fileOf(configMap));
    } catch {
      // A read-only or full disk must not fail a sync.
    }
  }

  private fileOf({ uid }: InventoryConfigMap): string {
    return join(this.folder, hash('sha256', uid).slice(0, 32));
  }
}

function stampOf({ uid, record }: InventoryConfigMap): string {
  // After a restore the same serial comes round again, with another writer.
  return `${VERSION} ${uid} ${record.serial} ${record.writer}`;
}

function checksumOf(stamp: string, body: string): string {
  return hash('sha256', `${stamp}\n${body}`);
}
