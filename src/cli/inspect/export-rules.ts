import { toYaml } from '../../manifest/print.js';
import type { Resource } from '../../model/resource.js';
import { learnClusters } from '../../sync/catalog.js';
import { exportRules } from '../../sync/commit-rehearsal/export-rules.js';
import { type CommandSpec, EXIT } from '../command.js';
import { withSession } from '../session.js';

export default {
  define() {},
  examples: ['trueup export-rules > .trueup-rules.yaml', 'trueup export-rules --cluster prod > prod-rules.yaml'],
  outputs: ['text'],
  async run(cli) {
    return withSession(cli, await cli.settings(), async (session) => {
      await learnClusters(session);
      const documents: Resource[][] = [];
      for (const name of session.clusterNames(cli.clusters)) {
        const { objects, leftOut } = await exportRules(await session.connection(name));
        for (const what of leftOut) cli.note(`Left out on ${name}: ${what}.`);
        documents.push(objects);
      }
      // Only now, since half an export would pass for a whole one.
      cli.print(
        documents
          .flat()
          .map((document) => toYaml(document))
          .join('---\n'),
      );
      return EXIT.done;
    });
  },
} satisfies CommandSpec;
