import { digest } from '../../../manifest/json.js';
import { AppBudget } from '../../../manifest/limits.js';
import { decodeText } from '../../../manifest/text.js';
import type { Rendering } from '../../../model/app.js';
import { VERSION } from '../../../model/version.js';
import { type FoundFile, filesIn, joinInside, readOne, type TreeNode } from '../../../render/files.js';
import { type JsonnetVariable, jsonnetJob } from '../../../render/jsonnet.js';
import { plainJob } from '../../../render/plain/files.js';
import { failed, merged } from '../../../render/rendering.js';
import { unlessUnavailable } from '../../../sources/fetcher.js';
import type { Tree, TreeEntry } from '../../../sources/tree.js';
import { globMatches } from '../glob.js';
import type { ResolvedSource, SourceContext } from './types.js';

const SKIP_MARK = '+argocd:skip-file-rendering';
const NOT_BUILT =
  'the Application reads plain files, so Argo CD would apply this kustomization as an object, and fail. Exclude it, or point a source with no directory key at its folder';

/** As Argo CD walks: a link to a file is followed, and a link to a folder, or to nothing, is not. */
async function filesOf({ tree, source: { directory = {} } }: SourceContext, node: TreeNode): Promise<FoundFile[]> {
  const { recurse, include, exclude, disableExtensionFilter } = directory;
  const isSkipped = (name: string): boolean =>
    (!recurse && name.includes('/')) ||
    (!disableExtensionFilter && !/\.(ya?ml|json|jsonnet)$/.test(name)) ||
    (!!exclude && globMatches(exclude, name)) ||
    (!!include && !globMatches(include, name));
  return filesIn(tree, node, isSkipped);
}

/** Argo CD passes over YAML that is no object, even if it cannot be parsed, unless it looks like a manifest. */
async function isMeant(tree: Tree, entry: TreeEntry): Promise<boolean> {
  const bytes = await readOne(tree, entry).catch(unlessUnavailable);
  // The loader says what is wrong with it.
  if (!bytes) return true;
  const text = bytes.includes(0) ? decodeText(bytes, entry.path) : bytes.toString();
  if (text.includes(SKIP_MARK)) return false;
  const looksLikeOne = ['apiVersion:', 'kind:', 'metadata:'].every((key) => text.includes(key));
  return (
    looksLikeOne || /^\uFEFF?kind\s*:|["']kind["']\s*:|^version https:/m.test(text) || /\.json(net)?$/.test(entry.path)
  );
}

export async function directorySource(context: SourceContext, node: TreeNode): Promise<ResolvedSource> {
  const { tree, base, source, expand, definition } = context;
  const { extVars = [], tlas = [], libs = [] } = source.directory?.jsonnet ?? {};
  const filled = (variables: JsonnetVariable[]): JsonnetVariable[] =>
    variables.map((variable) => ({ ...variable, value: expand(variable.value) }));
  const options = {
    extVars: filled(extVars),
    tlas: filled(tlas),
    libs: [node.real, ...libs.map((folder) => joinInside('', folder.replace(/^\/+/, ''), definition.source))],
  };
  const meant = async (entries: TreeEntry[]): Promise<TreeEntry[]> => {
    const verdicts = await Promise.all(entries.map((entry) => isMeant(tree, entry)));
    return entries.filter((_, i) => verdicts[i]);
  };
  const files = [...new Map((await filesOf(context, node)).map(({ entry }) => [entry.path, entry])).values()];
  const plain = files.filter(({ path }) => !path.endsWith('.jsonnet'));
  const programs = await meant(files.filter(({ path }) => path.endsWith('.jsonnet')));
  const jobs = await Promise.all(programs.map(({ path }) => jsonnetJob(base, tree, path, options)));
  const pins = jobs.flatMap((job) => job.pins);
  const input = [plainJob(base, plain).input, ...jobs.map((job) => job.input), pins.map(({ version }) => version)];
  return {
    inputKey: digest([VERSION, 'directory', input]),
    renderer: jobs.length > 0 ? 'jsonnet' : undefined,
    pins,
    inputs: [node.real, ...plain.map(({ path }) => path), ...jobs.flatMap(({ paths }) => paths)],
    async render(): Promise<Rendering> {
      const parts = [plainJob(base, await meant(plain)).run(new AppBudget()), ...jobs.map((job) => job.run())];
      const rendering = merged(await Promise.all(parts.map((part) => part.catch(failed))));
      const errors = rendering.errors.map((error) =>
        error.code === 'bad-kustomization' ? { ...error, message: NOT_BUILT } : error,
      );
      return { ...rendering, errors };
    },
  };
}
