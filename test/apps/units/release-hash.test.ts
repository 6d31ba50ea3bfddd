import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ageKey, sops } from '../../render/project.js';
import { secret } from '../../support/index.js';
import { application, applicationSpec } from '../argocd/definitions.js';
import { argoTree } from '../argocd/tree.js';
import { ECHO, fluxTree, helmRelease, kustomization, ownChart } from '../flux/support.js';

const { identity, recipient } = await ageKey();
const encrypted = (object, keys: string) =>
  sops('a.yaml', stringify(object), '--age', recipient, '--encrypted-regex', `^(${keys})$`);
const NO_RELEASE_YET = { releaseHost: async () => ({ helmRelease: async () => undefined }) };

function fluxFiles(word: string) {
  const valuesFrom = [{ kind: 'Secret', name: 'hidden', valuesKey: 'WORD', targetPath: 'word' }];
  const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'hidden' }] };
  return {
    'root/unit.yaml': kustomization('releases', { postBuild, decryption: { provider: 'sops' } }),
    'root/hidden.yaml': secret('hidden', { WORD: word }, { namespace: 'flux-system' }),
    'releases/referred.yaml': helmRelease('referred', { ...ownChart(), valuesFrom }),
    'releases/substituted.yaml': helmRelease('substituted', { ...ownChart(), values: { word: '${WORD}' } }),
    'releases/encrypted.yaml': encrypted(helmRelease('encrypted', { ...ownChart(), values: { word } }), 'word'),
  };
}

function argoFiles(word: string) {
  const app = (name, helm) => encrypted(application(name, applicationSpec('a', { path: 'chart', helm })), 'word|value');
  return {
    'root/inline.yaml': app('inline', { valuesObject: { word } }),
    'root/parameter.yaml': app('parameter', { parameters: [{ name: 'word', value: word }] }),
  };
}

test.each([
  ['Flux', fluxTree, fluxFiles, 3],
  ['Argo CD', argoTree, argoFiles, 2],
])("the stored hash of a release of %s is the same whatever a secret's value", async (_, open, files, count) => {
  const tree = open(ECHO, 'sops_key_file = "key"');
  writeFileSync(join(tree.home, 'key'), identity);
  async function hashesWith(word: string) {
    tree.commit(files(word));
    const { apps } = await tree.list();
    const all = await Promise.all(apps.map(async (app) => (await app.resolve(NO_RELEASE_YET)).render()));
    expect(all.flatMap(({ errors }) => errors)).toEqual([]);
    const charts = all.filter(({ release }) => release);
    const words = charts.flatMap(({ resources }) => resources.flatMap(({ resource }) => resource.data?.word ?? []));
    expect(words).toEqual(Array(count).fill(word));
    return charts.map(({ release }) => release.record.input);
  }
  expect(await hashesWith('correct-horse')).toEqual(await hashesWith('battery-staple'));
});
