import { resources } from '../../apps/app-interface/integrations/resources.js';
import { appName } from '../../apps/app-interface/names.js';
import { UsageError } from '../../model/problem.js';
import { annotate } from '../../sync/annotate.js';
import { openCatalog } from '../../sync/catalog.js';
import type { CommandSpec } from '../command.js';
import { collectOwner } from '../reconcile/take-over.js';
import { withSession } from '../session.js';
import { sectionFor } from './runner.js';

export default {
  define(command) {
    command
      .argument('<cluster>', "the cluster's name")
      .argument('<namespace>', 'a namespace that git describes')
      .argument('<kind>', "the object's kind, in kubectl's spelling")
      .argument('<name>', "the object's name")
      .option('--take-over <owner>', 'take it from another tool or app', collectOwner);
  },
  examples: ['trueup --dry-run openshift-resources-annotate prod shop ConfigMap settings'],
  async run(cli, command) {
    const [cluster = '', namespace = '', kind = '', name = ''] = command.args;
    if (cli.clusters.length > 0 && !cli.clusters.includes(cluster)) {
      throw new UsageError('usage', `--cluster leaves out "${cluster}"`);
    }
    const settings = await cli.settings();
    sectionFor(settings, resources);
    const outcome = await withSession(cli, settings, async (session) => {
      const catalog = await openCatalog(session, { signal: cli.signal });
      const [app] = catalog.pick({ apps: [appName(resources.name, namespace)], clusters: [cluster] });
      if (!app) throw new UsageError('unknown-namespace', `there is no namespace "${namespace}" on ${cluster}`);
      const { takeOver } = command.opts<{ takeOver?: string[] }>();
      return annotate(session, catalog, app, { kind, name, namespace }, { dryRun: cli.dryRun, takeOver });
    });
    return cli.report(outcome, { annotating: true });
  },
} satisfies CommandSpec;
