// Cosign's signatures by key, in both of its formats. No transparency log is asked: the key alone is the trust.
import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import { type Json, listAt, stringAt } from '../../model/json.js';
import { FetchError } from '../fetcher.js';
import { type FetchContext, keyOf } from '../remotes/context.js';
import { jsonIn, type Registry } from './registry.js';

const SIGNATURE = 'dev.cosignproject.cosign/signature';
const BUNDLE = 'application/vnd.dev.sigstore.bundle';
const SIGN_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';
const MAX_SIGNATURES = 100;
const HASH_OF_CURVE: Record<string, string> = { secp384r1: 'sha384', secp521r1: 'sha512' };

function parseKeys(texts: string[], what: string): KeyObject[] {
  return texts.flatMap((text) => {
    try {
      const blocks = text.match(/-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----/g) ?? [''];
      return blocks.map((block) => createPublicKey(block));
    } catch {
      throw new FetchError('bad-key', `a key to verify ${what} with is not a public key in PEM, as cosign.pub is`);
    }
  });
}

function isSignedBy(keys: KeyObject[], message: Buffer, signature: string | undefined): boolean {
  return keys.some((key) => {
    const own = HASH_OF_CURVE[key.asymmetricKeyDetails?.namedCurve ?? ''];
    const hashes = key.asymmetricKeyType === 'ed25519' ? [null] : ['sha256', ...(own ? [own] : [])];
    return hashes.some((hash) => verify(hash, message, key, Buffer.from(signature ?? '', 'base64')));
  });
}

/** Cosign 2: a layer under the tag `sha256-HEX.sig` names the digest, and an annotation signs that layer. */
async function hasSignatureTag(registry: Registry, digest: string, keys: KeyObject[]): Promise<boolean> {
  const signatures = await registry.resolve(`${digest.replace(':', '-')}.sig`);
  const layers = signatures ? listAt(await registry.manifest(signatures), 'layers') : [];
  for (const layer of layers.slice(-MAX_SIGNATURES)) {
    const payload = await registry.blob(layer);
    const signed = stringAt(jsonIn(payload), 'critical', 'image', 'docker-manifest-digest');
    if (signed === digest && isSignedBy(keys, payload, stringAt(layer, 'annotations', SIGNATURE))) return true;
  }
  return false;
}

function envelopeSigns(envelope: Json | undefined, digest: string, keys: KeyObject[]): boolean {
  const type = stringAt(envelope, 'dsseEnvelope', 'payloadType') ?? '';
  const payload = Buffer.from(stringAt(envelope, 'dsseEnvelope', 'payload') ?? '', 'base64');
  const message = Buffer.concat([Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${payload.length} `), payload]);
  const statement = jsonIn(payload);
  return (
    // The same key may also attest things that are no approval, such as a failed scan.
    stringAt(statement, 'predicateType') === SIGN_PREDICATE &&
    listAt(statement, 'subject').some((subject) => `sha256:${stringAt(subject, 'digest', 'sha256')}` === digest) &&
    listAt(envelope, 'dsseEnvelope', 'signatures').some((each) => isSignedBy(keys, message, stringAt(each, 'sig')))
  );
}

/** Cosign 3: a manifest that refers to the artifact holds a Sigstore bundle, with a signed in-toto statement. */
async function hasBundle(registry: Registry, digest: string, keys: KeyObject[]): Promise<boolean> {
  for (const referrer of (await registry.referrers(digest)).slice(-MAX_SIGNATURES)) {
    const layers = listAt(await registry.manifest(stringAt(referrer, 'digest') ?? ''), 'layers');
    const bundle = layers.find((layer) => stringAt(layer, 'mediaType')?.startsWith(BUNDLE));
    if (bundle && envelopeSigns(jsonIn(await registry.blob(bundle)), digest, keys)) return true;
  }
  return false;
}

/** Rejects unless one of the keys signed this digest. A success is cached, by digest and keys. */
export function checkSignature(
  context: FetchContext,
  registry: Registry,
  digest: string,
  pems: string[],
): Promise<void> {
  const proof = keyOf('signed', registry.place, digest, pems);
  return context.once([proof], async () => {
    if (await context.store.get(proof)) return;
    const keys = parseKeys(pems, registry.name);
    if (!(await hasSignatureTag(registry, digest, keys)) && !(await hasBundle(registry, digest, keys)))
      throw new FetchError('unsigned', `${registry.name}@${digest} has no cosign signature by a trusted key`);
    await context.store.put(proof, Buffer.from(digest));
  });
}
