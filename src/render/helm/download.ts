import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { digest } from '../../manifest/json.js';
import { TrueupError } from '../../model/problem.js';
import { runProgram } from '../../programs/run.js';
import type { RenderServices } from '../types.js';
import type { Download } from './chart.js';

/** From a repository that config.toml names, so helm keeps the environment: proxies, certificates, registry logins. */
export async function download(
  helm: string,
  wanted: Download,
  { downloads, scratch }: RenderServices,
): Promise<Buffer> {
  const { name, version, repository, source } = wanted;
  const key = digest(['chart', repository, name, version]);
  const stored = await downloads.get(key);
  if (stored) return stored;
  const archive = await scratch.use(new Map(), false, async (cwd) => {
    const where = repository.startsWith('oci://') ? [`${repository}/${name}`] : [name, `--repo=${repository}`];
    const env = { ...process.env, HELM_CACHE_HOME: join(cwd, 'cache'), HELM_PLUGINS: join(cwd, 'none') };
    const result = await runProgram(helm, ['pull', ...where, `--version=${version}`], { cwd, env, source });
    const file = result.ok && (await readdir(cwd)).find((entry) => entry.endsWith('.tgz'));
    if (file) return readFile(join(cwd, file));
    throw new TrueupError('chart-dependency', `cannot download ${name} ${version}: ${result.stderr}`, source);
  });
  await downloads.put(key, archive);
  return archive;
}
