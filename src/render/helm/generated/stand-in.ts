// For a rendering that is only compared with another, and never applied. A stand-in changes when its generator's arguments
// do, so a diff between two commits shows what a sync would change, and nothing else.
import { createHash } from 'node:crypto';
import type { Recall } from '../relay/calls.js';
import { base64 } from './places.js';

export const STAND_IN_TIME = '2000-01-01T00:00:00Z';

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const MAX_LENGTH = 2 ** 20;

export const recallStandIn: Recall = ({ generator, args, file, turn }, [first]) => {
  const text = (length: number, alphabet = LETTERS): string => {
    const bytes = createHash('shake256', { outputLength: length })
      .update(`${generator} ${args} ${file} ${turn}`)
      .digest();
    return Array.from(bytes, (byte) => alphabet[byte % alphabet.length]).join('');
  };
  const pem = (label: string): string => `-----BEGIN ${label}-----\n${text(64)}\n-----END ${label}-----\n`;
  const length = Math.min(Math.max(Math.trunc(Number(first)) || 0, 0), MAX_LENGTH);
  if (generator === 'randInt') return Number(first);
  if (generator === 'randNumeric') return text(length, '123456789');
  if (generator === 'randBytes') return base64(text(length));
  if (generator.startsWith('rand')) return text(length);
  if (generator === 'uuidv4') return text(32, 'abcdef').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  if (generator === 'genPrivateKey') return pem('PRIVATE KEY');
  if (generator.startsWith('gen')) return { Cert: pem('CERTIFICATE'), Key: pem('PRIVATE KEY') };
  if (generator === 'shuffle') return String(first);
  return generator === 'htpasswd' ? `${first}:${text(60)}` : text(60);
};
