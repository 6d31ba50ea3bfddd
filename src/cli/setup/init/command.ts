import { existsSync } from 'node:fs';
import { realpath, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { currentContext } from '../../../cluster/access/index.js';
import { namespace as namespaceName } from '../../../config/fields.js';
import { messageOf, UsageError } from '../../../model/problem.js';
import { safeText } from '../../../report/safe.js';
import { type CommandSpec, EXIT } from '../../command.js';
import { collect } from '../../flags.js';
import { type Checkout, readCheckout } from './checkout.js';
import { type Folder, findFolders } from './folders.js';
import { configText } from './text.js';
import { findTrees } from './trees/index.js';

interface Flags {
  path?: string[];
  namespace?: string;
  context?: string;
}

function folderAt(root: string, given: string): Folder {
  const path = relative(root, resolve(given)) || '.';
  if (/^\.\.(\/|$)/.test(path)) throw new UsageError('usage', `--path ${given} is outside the repository`);
  if (!existsSync(given)) throw new UsageError('usage', `--path ${given} does not exist`);
  return { path };
}

/** A path in the config starts from the config's folder. */
function urlOf({ root, remote }: Checkout, configFolder: string): string {
  if (remote && (isAbsolute(remote) || /^[^/]+:/.test(remote))) return remote;
  return relative(configFolder, resolve(root, remote ?? '.')) || '.';
}

export default {
  define(command) {
    command
      .option('--path <path>', 'a folder to make an app of; repeat it for several; default: those found', collect)
      .option('-n, --namespace <name>', 'the namespace for objects that name none')
      .option('--context <name>', 'the kubeconfig context; default: the current one');
  },
  examples: ['trueup init', 'trueup init --path deploy --namespace shop', 'trueup --dry-run init'],
  async run(cli, command) {
    const { path, namespace, context = await currentContext(process.env) } = command.opts<Flags>();
    const file = cli.configFile;
    if (namespace !== undefined && !namespaceName.safeParse(namespace).success) {
      throw new UsageError('usage', `"${namespace}" is not a valid name for a namespace`);
    }
    if (existsSync(file)) throw new UsageError('config-exists', 'this file exists already, and is left as it is', file);
    const cannotWrite = (error: unknown): never => {
      throw new UsageError('cannot-write', `cannot write the config: ${messageOf(error)}`, file);
    };

    const checkout = await readCheckout(process.cwd());
    const named = path && [...new Set(path)].map((one) => folderAt(checkout.root, one));
    const found = await findTrees(
      checkout,
      named?.map((folder) => folder.path),
    );
    const isTree = (folder: Folder): boolean => found.trees.some((tree) => tree.path === folder.path);
    // Beside a tree, the other folders are its units'.
    const folders =
      named?.filter((folder) => !isTree(folder)) ?? (found.trees.length > 0 ? [] : await findFolders(checkout));
    if (folders.length + found.trees.length === 0) {
      throw new UsageError('no-manifests', 'found no manifests, kustomization or chart; name their folder with --path');
    }
    const url = urlOf(checkout, await realpath(dirname(file)).catch(cannotWrite));
    const repository = checkout.remote ?? checkout.root;
    const config = configText({ url, repository, ref: checkout.branch, context, namespace, folders, ...found });
    if (!cli.dryRun) await writeFile(file, config, { flag: 'wx' }).catch(cannotWrite);

    cli.show({ json: { dryRun: cli.dryRun, file: resolve(file), config }, text: () => safeText(config) });
    const reads = checkout.remote ? 'pushed' : 'committed';
    cli.note(
      cli.dryRun
        ? `Would write this to ${file}.`
        : `Wrote ${file}. trueup reads what is ${reads}; see its plan with "trueup --dry-run sync".`,
    );
    return EXIT.done;
  },
} satisfies CommandSpec;
