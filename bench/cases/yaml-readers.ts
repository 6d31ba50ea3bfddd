import { toYaml } from '../../src/manifest/print.js';
import type { JsonObject } from '../../src/model/json.js';
import { inLab } from '../lab.js';
import { Site } from '../site.js';
import type { Case } from '../types.js';
import { SERVICES, standardFiles } from '../workload.js';

const ROUNDS = 5;

/** The fast reader leaves a document with an anchor to the `yaml` package. Its meaning stays the same. */
function withAnchor(object: JsonObject): string {
  return toYaml(object).replace(/^apiVersion: /m, '$&&unused ');
}

/** Our own YAML reader is kept only while it saves a fifth of some command's time. */
export const yamlReaders: Case = {
  summary: 'render of 2,020 objects, read by the fast YAML reader and by the yaml package',
  run: (bench) =>
    inLab(bench, async (lab) => {
      const files = standardFiles(bench.scaled(SERVICES));
      const sites = { 'fast reader': new Site(bench, lab, files), 'yaml package': new Site(bench, lab, files) };
      sites['yaml package'].commit(files, withAnchor);
      for (let round = 0; round < ROUNDS; round++) {
        for (const [row, site] of Object.entries(sites)) {
          await lab.run(row, site.command('render'), { readOnly: true });
          site.emptyCache();
        }
      }
    }),
  targets: (results) => [
    { what: 'CPU time', value: results.ratio('fast reader', 'yaml package', 'cpu'), unit: 'x', atMost: 0.8 },
    { what: 'time', value: results.ratio('fast reader', 'yaml package'), unit: 'x' },
  ],
};
