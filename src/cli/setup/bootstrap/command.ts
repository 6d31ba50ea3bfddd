import { InvalidArgumentError, Option } from 'commander';
import { toYaml } from '../../../manifest/print.js';
import { UsageError } from '../../../model/problem.js';
import { VERSION } from '../../../model/version.js';
import { parseAddress } from '../../../sources/git/address.js';
import { type CommandSpec, EXIT } from '../../command.js';
import { configText, credentialFiles, type Flags, SELF } from './config.js';
import { manifestsFor } from './manifests.js';

function count(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError('It must be a number from 1 to 999.');
  return Number(text);
}

function imageName(text: string): string {
  if (!/^\S+$/.test(text)) throw new InvalidArgumentError('It must be the name of an image.');
  return text;
}

export default {
  define(command) {
    const shards = new Option('--shards <n>', 'run a StatefulSet of this many shards in place of the Deployment');
    const shardBy = new Option('--shard-by <unit>', 'what the shards share out; default: app');
    command
      .requiredOption('--repo <url>', 'the repository to sync')
      .option('--ref <ref>', "a branch, tag or commit; default: the remote's HEAD")
      .option('--path <path>', 'the folder to sync', '.')
      .option('--self-path <path>', 'the folder where you will commit this output, for trueup to manage itself')
      .option('--private', 'read an https token from the Secret trueup-secrets')
      .option('-n, --namespace <name>', 'where trueup runs and keeps its state', SELF)
      .option('--image <image>', 'the image that you built from the Dockerfile', imageName, `trueup:${VERSION}`)
      .option('--single-namespace', 'give it rights over that namespace only')
      .option('--cronjob', 'sync every five minutes from a CronJob in place of the daemon')
      .addOption(shards.argParser(count).conflicts('cronjob'))
      .addOption(shardBy.choices(['app', 'cluster']));
  },
  examples: [
    'trueup bootstrap --repo https://git.example.com/deploy.git --path apps --image example.com/trueup:1',
    'trueup bootstrap --repo git@git.example.com:deploy.git --path apps --self-path trueup',
    'trueup bootstrap --repo https://git.example.com/shop.git --namespace shop --single-namespace --cronjob',
  ],
  async run(cli, command) {
    const flags = command.opts<Flags>();
    if (flags.shardBy && !flags.shards) throw new UsageError('usage', '--shard-by needs --shards');
    const items = await manifestsFor(flags, await configText(flags));
    cli.show({ json: { items }, text: () => items.map((item) => toYaml(item)).join('---\n') });

    const files = Object.values(credentialFiles(flags)).map((name) => ` --from-file=${name}=FILE`);
    if (files.length > 0) {
      const create = `kubectl --namespace ${flags.namespace} create secret generic trueup-secrets${files.join('')}`;
      cli.note(`It needs credentials for git:\n  ${create}`);
    }
    if (parseAddress(flags.repo).transport === 'file')
      cli.note('--repo is a local path, which you must mount in the pod.');
    if (command.getOptionValueSource('image') === 'default') {
      cli.note(`No registry has the image ${flags.image}: build it from the Dockerfile, and name yours with --image.`);
    }
    return EXIT.done;
  },
} satisfies CommandSpec;
