import { TrueupError } from '../model/problem.js';

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

function encodingOf([first, second]: Uint8Array): Encoding {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  if (first === 0xfe && second === 0xff) return 'utf-16be';
  // With no byte order mark, UTF-16 shows in the zero half of its first character.
  if (first && second === 0) return 'utf-16le';
  return first === 0 && second ? 'utf-16be' : 'utf-8';
}

function isUtf32(bytes: Uint8Array): boolean {
  return ['fffe0000', '0000feff'].includes(Buffer.from(bytes.subarray(0, 4)).toString('hex'));
}

/** The line of the first byte that does not survive decoding. */
function damagedLine(bytes: Uint8Array): number {
  const repaired = Buffer.from(Buffer.from(bytes).toString());
  let line = 1;
  for (let i = 0; i < bytes.length && bytes[i] === repaired[i]; i++) if (bytes[i] === 0x0a) line++;
  return line;
}

/** UTF-8 or UTF-16, less any byte order mark. Line ends stay as they are. Damaged text is refused, never patched. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const refusal = (cause: string, source = file): TrueupError =>
    new TrueupError('bad-encoding', `the file ${cause}; save it as UTF-8`, source);
  if (isUtf32(bytes)) throw refusal('is UTF-32');
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    if (encoding !== 'utf-8') throw refusal('starts as UTF-16 but is not valid UTF-16');
    throw refusal('is not valid UTF-8 (Latin-1 or Windows-1252, perhaps)', `${file}:${damagedLine(bytes)}`);
  }
}
