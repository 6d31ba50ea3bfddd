// The fields of an ApplicationSet. A template's `spec` is checked in each Application that it makes.
import * as z from 'zod/mini';
import { fields, refused } from '../../units/fields.js';
import { anyMap, flag, noEffect, text, textMap, texts } from '../schema.js';
import { expressions, selector } from '../selector.js';

const template = fields({
  metadata: fields({ name: text, namespace: text, labels: textMap, annotations: textMap, finalizers: texts }),
  spec: anyMap,
});

const paths = z.array(z.extend(fields({ exclude: flag }), { path: text }));
const needsService = refused('it needs an outside service');

const terminal = {
  selector,
  list: fields({ template, elements: z.array(anyMap), elementsYaml: text }),
  clusters: fields({ template, selector, values: textMap, flatList: flag }),
  git: z.extend(
    fields({
      template,
      revision: text,
      directories: paths,
      files: paths,
      pathParamPrefix: text,
      values: textMap,
      requeueAfterSeconds: noEffect,
    }),
    { repoURL: text },
  ),
  pullRequest: needsService,
  scmProvider: needsService,
  clusterDecisionResource: needsService,
  plugin: needsService,
};

const tooDeep = refused('matrix and merge nest only once');
const innermost = z.array(fields({ ...terminal, matrix: tooDeep, merge: tooDeep }));

const nested = z.array(
  fields({
    ...terminal,
    matrix: fields({ template, generators: innermost }),
    merge: fields({ template, generators: innermost, mergeKeys: texts }),
  }),
);

const generator = fields({
  ...terminal,
  matrix: fields({ template, generators: nested }),
  merge: fields({ template, generators: nested, mergeKeys: texts }),
});

export type Generator = z.output<typeof generator>;

const missingKey = text.check(z.regex(/^missingkey=(default|invalid|zero|error)$/, 'must be a missingkey option'));

export const setSchema = z.extend(
  fields({
    template,
    templatePatch: text,
    goTemplate: flag,
    goTemplateOptions: z.array(missingKey),
    syncPolicy: fields({
      preserveResourcesOnDeletion: flag,
      applicationsSync: z.enum(
        ['sync', 'create-update'],
        'must be sync or create-update: trueup keeps no Application as it was first made',
      ),
    }),
    strategy: fields({
      type: z.enum(['AllAtOnce', 'RollingSync']),
      rollingSync: fields({
        steps: z.array(fields({ matchExpressions: expressions, maxUpdate: z.union([z.int(), text]) })),
      }),
      deletionOrder: noEffect,
    }),
    applyNestedSelectors: noEffect,
    preservedFields: noEffect,
    ignoreApplicationDifferences: noEffect,
  }),
  { generators: z.array(generator) },
);

export type SetSpec = z.output<typeof setSchema>;
