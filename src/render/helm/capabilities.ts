import { parseDocuments } from '../../manifest/parse.js';
import { decodeText } from '../../manifest/text.js';
import type { Capabilities } from '../../model/app.js';
import { at, listAt, stringAt } from '../../model/json.js';
import { TrueupError } from '../../model/problem.js';
import { findProgram, runProgram, scrubbedEnvironment } from '../../programs/run.js';
import type { RenderServices } from '../types.js';
import { type ChartFiles, chartsIn } from './archive.js';
import { readTemplated } from './output.js';

const ASKING_CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: ask\nversion: 1.0.0\n',
  'templates/ask.yaml':
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ask}\n' +
    'data: {version: "{{ .Capabilities.KubeVersion.Version }}", apis: "{{ join " " .Capabilities.APIVersions }}"}\n',
};

/** What `helm template` assumes when it has no cluster. */
export async function builtInCapabilities(
  helm: string,
  { cache, scratch }: RenderServices,
  source: string,
): Promise<Capabilities> {
  const files = new Map(Object.entries(ASKING_CHART).map(([name, text]) => [name, Buffer.from(text)]));
  const { resources } = await cache.renderEarly({ name: 'helm', program: helm }, ASKING_CHART, async () => {
    const result = await scratch.use(files, false, (cwd) =>
      runProgram(helm, ['template', '.'], { cwd, env: scrubbedEnvironment(cwd), source }),
    );
    if (!result.ok) throw new TrueupError('helm-failed', `helm: ${result.stderr}`, source);
    return { rendering: await readTemplated(result.stdout, () => source), fromSecrets: false };
  });
  const answer = (key: string): string => stringAt(resources[0]?.resource, 'data', key) ?? '';
  return { kubeVersion: answer('version'), apiVersions: answer('apis').split(' ') };
}

export async function capabilitiesWithoutCluster(request: RenderServices & { path: string }): Promise<Capabilities> {
  const helm = await findProgram('helm');
  if (!helm) throw new TrueupError('missing-program', 'a chart needs helm on PATH, and it is not');
  return builtInCapabilities(helm, request, request.path);
}

/** One file under a crds/ folder. */
export interface CrdFile {
  text: string;
  /** `group/version` and `group/version/Kind`. */
  apis: string[];
}

/** Helm installs these before it renders, so they count among the cluster's APIs. */
export function crdFilesIn(chart: ChartFiles): Promise<CrdFile[]> {
  const files = chartsIn(chart).flatMap((one) =>
    [...one.files].filter(([name]) => /^crds\/.*\.(ya?ml|json)$/i.test(name)),
  );
  const read = async ([name, bytes]: [string, Buffer]): Promise<CrdFile> => {
    const text = decodeText(bytes, name).trim();
    const apis = (await parseDocuments(text, name)).documents.flatMap(({ value }) =>
      listAt(value, 'spec', 'versions').flatMap((version) => {
        const api = `${stringAt(value, 'spec', 'group')}/${stringAt(version, 'name')}`;
        return at(version, 'served') ? [api, `${api}/${stringAt(value, 'spec', 'names', 'kind')}`] : [];
      }),
    );
    return { text, apis };
  };
  // A broken file is reported with the rest of Helm's output.
  return Promise.all(files.map((file) => read(file).catch(() => ({ text: '', apis: [] }))));
}
