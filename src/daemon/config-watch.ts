import { readFile } from 'node:fs/promises';

const POLL_MS = 500;

/**
 * Polls the content, because editors and the kubelet replace the file or a link to it, which file watches miss.
 * A change counts once two polls agree, so that a half-written file is not loaded. Returns a function that stops it.
 */
export async function watchConfig(file: string, onChange: () => void): Promise<() => void> {
  const read = (): Promise<string | undefined> => readFile(file, 'latin1').catch(() => undefined);
  let settled = await read();
  let last = settled;
  const timer = setInterval(async () => {
    const now = await read();
    const changed = now === last && now !== settled;
    last = now;
    if (!changed) return;
    settled = now;
    onChange();
  }, POLL_MS);
  return () => clearInterval(timer);
}
