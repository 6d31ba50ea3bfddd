import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf, TrueupError } from '../model/problem.js';
import { findConda, installFromConda } from './conda.js';
import { type Archive, envtestArchive, installArchive } from './envtest.js';
import { findProgram, pathFolders } from './install.js';

const PACKAGES = ['kubernetes-server=1.34.3', 'kubernetes-client=1.34.3', 'etcd'];

export interface ControlPlane {
  etcd: string;
  apiServer: string;
  /** The envtest archive lacks it. */
  controllerManager?: string;
}

export interface FindOptions {
  onProgress?(text: string): void;
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
  archive?: Archive;
}

/** Where installed programs are kept, one folder a set. */
export function programCache(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'trueup', 'programs');
}

/** Looks in KUBEBUILDER_ASSETS, the cache and PATH; else installs from conda-forge; else from the envtest archive. */
export async function findControlPlane(options: FindOptions = {}): Promise<ControlPlane> {
  const { env = process.env, onProgress, signal } = options;
  const prefix = join(programCache(env), 'kubernetes-1.34');
  const folders = [env.KUBEBUILDER_ASSETS ?? '', join(prefix, 'bin'), ...pathFolders(env)];
  const find = (): ControlPlane | undefined => {
    const [etcd, apiServer] = [findProgram('etcd', folders), findProgram('kube-apiserver', folders)];
    const controllerManager = findProgram('kube-controller-manager', folders);
    return etcd && apiServer ? { etcd, apiServer, controllerManager } : undefined;
  };

  const conda = findConda(env);
  const installers = [
    ...(conda ? [(): Promise<void> => installFromConda(conda, PACKAGES, prefix, { env, onProgress, signal })] : []),
    (): Promise<void> => installArchive(options.archive ?? envtestArchive(), prefix, { onProgress, signal }),
  ];
  const failures: string[] = [];
  let found = find();
  for (const install of installers) {
    if (found) break;
    await install().catch((error: unknown) => failures.push(messageOf(error)));
    if (signal?.aborted) throw new TrueupError('interrupted', 'stopped while installing etcd and kube-apiserver');
    found = find();
  }
  if (found) return found;
  throw new TrueupError(
    'sandbox',
    [
      'etcd and kube-apiserver were not found and could not be installed.',
      ...failures,
      'Put both on PATH, or in a folder that KUBEBUILDER_ASSETS names.',
    ].join('\n'),
  );
}
