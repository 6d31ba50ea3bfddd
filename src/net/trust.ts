import { readdir, readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';

// Where Linux distributions and the BSDs keep their authorities. Go, and so kubectl and Helm, looks in the same places.
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

async function filesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
}

/** The system's authorities, which Node ignores, together with Node's own. Read at each use, so a new one needs no restart. */
export async function systemAuthorities(env: NodeJS.ProcessEnv): Promise<string[]> {
  const folders = env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(delimiter) : FOLDERS;
  const files = [
    ...(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : BUNDLES),
    ...(await Promise.all(folders.map(filesIn))).flat(),
    ...(env.NODE_EXTRA_CA_CERTS ? [env.NODE_EXTRA_CA_CERTS] : []),
  ];
  const texts = [...rootCertificates];
  for (const file of new Set(files)) texts.push(await readFile(file, 'latin1').catch(() => ''));
  // Most are in several places, and parsing one is what takes time.
  const certificates = texts.flatMap((text) => text.match(CERTIFICATE) ?? []);
  return [...new Map(certificates.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
}
