import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type FindOptions, findControlPlane } from './programs.js';

/** kube-apiserver emulates the three minor versions before its own, back to this one. */
const OLDEST_EMULATED = 31;

interface Emulation {
  /** The minor version that the server will act as: the wanted one, or the nearest to it. */
  minor: number;
  /** The oldest and the newest that it can act as. */
  range: [number, number];
  apiServerFlags: string[];
}

/** 33 for `1.33`, `v1.33.4` or `v1.33.4-eks-1`. */
export function minorOf(version: string): number | undefined {
  const minor = /^v?1\.(\d+)(\.\d+\S*)?$/.exec(version)?.[1];
  return minor === undefined ? undefined : Number(minor);
}

/** How to make the installed kube-apiserver act as another minor version. */
export async function emulationOf(wanted: number, options: FindOptions): Promise<Emulation> {
  const { apiServer } = await findControlPlane(options);
  const { stdout } = await promisify(execFile)(apiServer, ['--version'], { env: {}, signal: options.signal });
  const own = minorOf(stdout.trim().split(' ').at(-1) ?? '') ?? wanted;
  const oldest = Math.min(own, Math.max(own - 3, OLDEST_EMULATED));
  const minor = Math.min(own, Math.max(wanted, oldest));
  return { minor, range: [oldest, own], apiServerFlags: minor === own ? [] : [`--emulated-version=1.${minor}`] };
}
