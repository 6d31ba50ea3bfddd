import { expect } from 'vitest';
import { appWrites, story } from '../../reconcile/cases/story.js';
import { configMap, crd } from '../../support/index.js';
import { CHART_YAML } from './compare.js';

const CRD = 'CustomResourceDefinition';

function widgets(t, description) {
  const made = crd(t.group, 'Widget', { spec: { type: 'object', description } });
  made.metadata.annotations = { 'trueup.dev/prune': 'true' };
  return t.tidyAway([made])[0];
}

const chartIn = (folder, definition) => ({
  [`${folder}/Chart.yaml`]: CHART_YAML,
  [`${folder}/crds/widget.yaml`]: definition ?? null,
  [`${folder}/templates/map.yaml`]: configMap('{{ .Release.Name }}'),
});

async function liveDescription(t) {
  const live = await t.cluster.get(CRD, `widgets.${t.group}`);
  return live?.spec.versions[0].schema.openAPIV3Schema.properties.spec.description;
}

story('two releases share a CRD, the last change wins, and neither deletes it', async (t) => {
  t.site.configure({ apps: { other: { path: 'other', namespace: t.ns } } });
  t.site.commit({ ...chartIn('app', widgets(t, 'one')), ...chartIn('other', widgets(t, 'one')) });
  const [preview, first] = [await t.preview(), await t.sync()];
  expect([first.errors, first.actions]).toEqual([[], preview.actions]);
  expect(first.apps.flatMap(({ warnings }) => warnings)).toEqual([]);

  for (const [folder, description] of [
    ['other', 'two'],
    ['app', 'three'],
  ]) {
    t.site.commit(chartIn(folder, widgets(t, description)));
    await t.converges();
    expect(await liveDescription(t)).toBe(description);
  }
  const quiet = await t.sync({ deep: true });
  expect(appWrites(t.site, quiet.events)).toEqual([]);
  expect(quiet.apps.find(({ name }) => name === 'other').warnings).toMatchObject([
    { message: expect.stringContaining('app "shop" has since applied its own') },
  ]);

  t.site.commit({ ...chartIn('app'), ...chartIn('other') });
  await t.converges();
  expect(await liveDescription(t)).toBe('three');
});

story(
  'helm.crds = "create" leaves alone a CRD that exists, at no cost, and makes it once it is missing',
  async (t) => {
    await t.apply(widgets(t, 'theirs'));
    t.site.commit(chartIn('app', widgets(t, 'ours')));
    expect((await t.converges()).actions).toEqual(['create ConfigMap shop']);
    const read = ({ objectRef }) => objectRef?.name === `widgets.${t.group}`;
    expect((await t.sync()).events.filter(read)).toEqual([]);
    expect(await liveDescription(t)).toBe('theirs');

    await t.cluster.kubectl(['delete', 'crd', `widgets.${t.group}`]);
    await t.converges();
    expect(await liveDescription(t)).toBe('ours');
  },
  { app: { helm: { crds: 'create' } } },
);
