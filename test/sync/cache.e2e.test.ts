import { hash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CONFIG_MAPS } from '../../src/cluster/built-in.js';
import { VERSION } from '../../src/model/version.js';
import { observeMetadata } from '../../src/reconcile/observe/metadata.js';
import { configMap, createSite } from '../support/index.js';

it("gives one plan with a warm, a damaged, another version's and an empty cache", async () => {
  const site = await createSite({ files: { 'app/a.yaml': [configMap('one'), configMap('two')] } });
  await site.report();
  await site.cluster.patch('ConfigMap', 'one', site.namespace, { data: { added: 'x' } }, { manager: 'operator' });
  await site.report();
  await site.cluster.patch('ConfigMap', 'two', site.namespace, { data: { key: 'edited' } });
  const plan = async () => (await site.report(['--dry-run', 'sync'])).apps;
  const warm = await plan();
  expect(warm[0].changes.map(({ name }) => name)).toEqual(['two']);
  const notes = join(site.dir, 'cache', 'fingerprints');
  // Sealed as the given version would seal it, and vouching for the edited object.
  const { metadata: head, data } = (await site.cluster.list('ConfigMap', site.stateNamespace))[0];
  const { fingerprint } = observeMetadata(CONFIG_MAPS, (await site.get('ConfigMap', 'two')).metadata);
  const [file] = readdirSync(notes);
  const honest = JSON.parse(readFileSync(join(notes, file), 'utf8').split('\n')[1]);
  const fingerprints = { ...honest.fingerprints, [`/ConfigMap/${site.namespace}/two`]: fingerprint };
  const body = JSON.stringify({ ...honest, fingerprints });
  const planWithNotesOf = (version) => {
    const { serial, writer } = JSON.parse(data['record.json']);
    const seal = hash('sha256', `${version} ${head.uid} ${serial} ${writer}\n${body}`);
    writeFileSync(join(notes, file), `${seal}\n${body}`);
    return plan();
  };
  expect((await planWithNotesOf(VERSION))[0].changes).toEqual([]);
  expect(await planWithNotesOf('0.0.1')).toEqual(warm);
  writeFileSync(join(notes, file), 'torn\n{"fingerprints"');
  expect(await plan()).toEqual(warm);
  rmSync(join(site.dir, 'cache'), { recursive: true });
  expect(await plan()).toEqual(warm);
});
