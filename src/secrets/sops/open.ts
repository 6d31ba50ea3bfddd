import { isUtf8 } from 'node:buffer';
import { registerAppSecret } from '../../log/secrets.js';
import { decodeText } from '../../manifest/text.js';
import { listAt, stringAt } from '../../model/json.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import type { ScratchFolders } from '../../programs/scratch.js';
import { ambientIdentities, dataKeyOf, identitiesFromFile, identitiesIn } from './age.js';
import { decryptComment, decryptLeaves, encryptedType } from './cipher.js';
import { type AlteredCopies, alteredCopiesOf, shifted } from './derived.js';
import { dotenv, ini } from './flat.js';
import { type Comment, type Format, type Layout, type Leaf, spliced } from './format.js';
import { mayBeEncrypted } from './marker.js';
import { decryptWithProgram } from './program.js';
import { isIdentity, standInFor, standInForFile } from './stand-in.js';

/**
 * What may decrypt an app's files. `sealed` decrypts nothing and puts stand-ins where the secrets are. With `off`, an
 * encrypted file is read as any other.
 */
export type SopsKeys = { use: 'file'; file: string } | { use: 'ambient' | 'none' | 'sealed' | 'off' };

/** Age keys that the app's own definition names. They are read only when no other age key fits. */
export interface MoreKeys {
  name: string;
  /** The texts of key files. */
  read(): Promise<string[]>;
}

interface Decrypter {
  app: { name: string };
  keys: SopsKeys;
  moreKeys?: MoreKeys;
  scratch: ScratchFolders;
}

export interface DecryptedValue {
  text: string;
  /** `data` lies in a Secret's data. `incidental` is a label, a type or a boolean, too common to look for elsewhere. */
  role: 'data' | 'incidental' | 'other';
}

interface Opened {
  bytes: Buffer;
  /** What was encrypted. */
  hidden: DecryptedValue[];
  /** Absent when nothing was decrypted. */
  altered?(): AlteredCopies;
}

interface Encrypted {
  text: string;
  file: string;
  format: Format;
  layout: Layout;
  /** Any other file, which SOPS wraps whole in JSON. */
  isBinary: boolean;
}

async function formatOf(text: string): Promise<Format> {
  if (/^sops_mac=/m.test(text)) return dotenv;
  if (/^\[sops\]/m.test(text)) return ini;
  const { json, yaml } = await import('./nested.js');
  return text.trimStart().startsWith('{') ? json : yaml;
}

async function recognise(bytes: Buffer, file: string): Promise<Encrypted | undefined> {
  if (!mayBeEncrypted(bytes)) return undefined;
  const text = decodeText(bytes, file);
  if (!/^(sops_mac=|\[sops\]|sops:)|"sops"\s*:/m.test(text)) return undefined;
  const format = await formatOf(text);
  const layout = format.read(text, file);
  if (stringAt(layout.metadata, 'mac') === undefined) return undefined;
  const isBinary =
    format.name === 'json' && !/\.json$/i.test(file) && layout.leaves.map(({ path }) => path).join() === 'data';
  return { text, file, format, layout, isBinary };
}

/** `leaves` have their plain values, and `isHidden` says which of them were encrypted. */
function decryptedValuesAmong(leaves: Leaf[], isHidden: (leaf: Leaf) => boolean): DecryptedValue[] {
  const header = (key: string): Map<number, Leaf['value']> =>
    new Map(leaves.filter(({ path }) => path.join() === key).map(({ document, value }) => [document, value]));
  const [kinds, versions] = [header('kind'), header('apiVersion')];
  return leaves.filter(isHidden).flatMap(({ path, value, document }): DecryptedValue[] => {
    const [text, kind] = [String(value), kinds.get(document)];
    if (kind && isIdentity(path)) return [];
    const inSecret = kind === 'Secret' && versions.get(document) === 'v1';
    if (inSecret && path[0] === 'stringData') return [{ text, role: 'data' }];
    if (inSecret && path[0] === 'data') return [{ text: Buffer.from(text, 'base64').toString(), role: 'data' }];
    const isCommon = typeof value === 'boolean' || (kind && (path[0] === 'type' || path.includes('labels')));
    return [{ text, role: isCommon ? 'incidental' : 'other' }];
  });
}

const NOT_FINITE: Record<string, string> = { '+Inf': '.inf', '-Inf': '-.inf', NaN: '.nan' };

function spellingOf(bytes: Buffer, type: string | undefined, format: Format): string {
  const plain = bytes.toString();
  if (type === 'bool') return String(/^t/i.test(plain));
  // Written out in full, a large float would be read back as an integer.
  if (type === 'float') return NOT_FINITE[plain] ?? (plain.length > 18 ? Number(plain).toExponential() : plain);
  if (type === 'int') return plain;
  return format.name === 'yaml' && !isUtf8(bytes) ? `!!binary ${bytes.toString('base64')}` : format.quote(plain);
}

function rewritten(
  { text, format, layout, isBinary }: Encrypted,
  plainOf: (leaf: Leaf) => { bytes: Buffer; type?: string },
  commentOf?: (comment: Comment) => string | undefined,
): Opened {
  const changed = new Set<Leaf>();
  const edits = [];
  const leaves: Leaf[] = [];
  for (const leaf of layout.leaves) {
    if (!encryptedType(leaf.value)) {
      leaves.push(leaf);
      continue;
    }
    const { bytes, type } = plainOf(leaf);
    const plain = bytes.toString();
    if (isBinary) return { bytes, hidden: [{ text: plain, role: 'other' }] };
    const now = { ...leaf, value: type === 'bool' ? /^t/i.test(plain) : plain };
    edits.push({ ...leaf, text: spellingOf(bytes, type, format) });
    leaves.push(now);
    changed.add(now);
  }
  const hidden = decryptedValuesAmong(leaves, (leaf) => changed.has(leaf));
  // A generator stores the whole file, and a comment such as #cloud-config can matter there.
  for (const comment of layout.comments) {
    const plain = commentOf?.(comment);
    edits.push({ ...comment, text: (comment.before ?? '') + (plain === undefined ? '' : format.comment(plain)) });
    // With no other secret to show for it, the file would be taken for a plain one, and cached.
    if (plain && hidden.length === 0) hidden.push({ text: plain, role: 'other' });
  }
  return { bytes: Buffer.from(spliced(text, [...edits, ...layout.extras])), hidden };
}

function sealed(encrypted: Encrypted): Opened {
  const whole = standInForFile(encrypted.layout.leaves, encrypted.file);
  if (whole) return { bytes: Buffer.from(whole), hidden: [] };
  return rewritten(encrypted, (leaf) => {
    const { text, type } = standInFor(leaf);
    return { bytes: Buffer.from(text), type };
  });
}

/** For the leaves of the same file once it is decrypted. */
function wasEncryptedIn({ leaves }: Layout): (leaf: Leaf) => boolean {
  const paths = new Set(leaves.filter(({ value }) => encryptedType(value)).map(({ path }) => path.join(':')));
  return ({ path }) => paths.has(path.join(':'));
}

async function throughProgram(
  { text, file, format, layout, isBinary }: Encrypted,
  scratch: ScratchFolders,
): Promise<Opened> {
  const bytes = await decryptWithProgram(text, isBinary ? 'binary' : format.name, layout.metadata, file, scratch);
  if (isBinary) return { bytes, hidden: [{ text: bytes.toString(), role: 'other' }] };
  const { leaves } = format.read(bytes.toString(), file);
  return { bytes, hidden: decryptedValuesAmong(leaves, wasEncryptedIn(layout)) };
}

function alteredCopiesFor({ file, format, layout, isBinary }: Encrypted, bytes: Buffer): AlteredCopies {
  if (isBinary) return { text: Buffer.from(shifted(bytes.toString('latin1')), 'latin1') };
  const wasEncrypted = wasEncryptedIn(layout);
  const { leaves } = format.read(bytes.toString(), file);
  return alteredCopiesOf(
    bytes.toString(),
    format,
    leaves.filter((leaf) => wasEncrypted(leaf) && !isIdentity(leaf.path)),
  );
}

async function decrypted(encrypted: Encrypted, { keys, moreKeys, scratch }: Decrypter): Promise<Opened> {
  const { file, layout } = encrypted;
  if (keys.use === 'none' && !moreKeys) {
    const message = "it is encrypted with SOPS, and a tenant's app decrypts only with a sops_key_file of its own";
    throw new TrueupError('sops-key', message, file);
  }
  const ambient = keys.use === 'ambient' ? await ambientIdentities(process.env) : [];
  const identities = keys.use === 'file' ? await identitiesFromFile(keys.file, file) : ambient;
  const key =
    (await dataKeyOf(layout.metadata, identities)) ??
    (await dataKeyOf(layout.metadata, ((await moreKeys?.read()) ?? []).flatMap(identitiesIn)));
  if (key) {
    const plain = decryptLeaves(layout, key, file);
    return rewritten(
      encrypted,
      (leaf) => ({ bytes: plain.get(leaf) as Buffer, type: encryptedType(leaf.value) }),
      (comment) => decryptComment(comment, key),
    );
  }
  const recipients = listAt(layout.metadata, 'age').map((entry) => stringAt(entry, 'recipient'));
  const audience = recipients.join(', ') || 'no single age key';
  const tried = [keys.use === 'file' ? "this app's sops_key_file" : [], moreKeys?.name ?? []].flat().join(' or ');
  const noKey = `no key in ${tried} fits: it is encrypted for ${audience}`;
  if (keys.use !== 'ambient') throw new TrueupError('sops-key', noKey, file);
  return throughProgram(encrypted, scratch).catch((error: unknown) => {
    throw moreKeys ? new TrueupError('sops-key', `${noKey}, and ${messageOf(error)}`, file) : error;
  });
}

/** A file as it was before SOPS encrypted it; undefined when SOPS did not. */
export async function openEncrypted(bytes: Buffer, file: string, decrypter: Decrypter): Promise<Opened | undefined> {
  const { app, keys } = decrypter;
  const encrypted = keys.use === 'off' ? undefined : await recognise(bytes, file);
  if (!encrypted) return undefined;
  if (keys.use === 'sealed') return sealed(encrypted);
  const opened = await decrypted(encrypted, decrypter);
  for (const { text, role } of opened.hidden) if (role !== 'incidental') registerAppSecret(app.name, text);
  return { ...opened, altered: () => alteredCopiesFor(encrypted, opened.bytes) };
}
