import { expect, test } from 'vitest';
import { discover } from '../../src/cluster/discovery.js';

const GROUP = 'template.openshift.io';
const SERVED = [
  ['processedtemplates', ['create']],
  ['templates', ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch']],
];

function documents(served) {
  const resources = served.map(([resource, verbs]) => ({ resource, verbs, responseKind: { kind: 'Template' } }));
  const aggregated = { metadata: { name: GROUP }, versions: [{ version: 'v1', resources }] };
  const legacy = {
    '/apis': { kind: 'APIGroupList', groups: [{ name: GROUP, versions: [{ version: 'v1' }] }] },
    [`/apis/${GROUP}/v1`]: { resources: served.map(([name, verbs]) => ({ name, verbs, kind: 'Template' })) },
  };
  return [{ '/apis': { kind: 'APIGroupDiscoveryList', items: [aggregated] } }, legacy];
}

test('of two resources with one kind, the one that stores it is used, in either order and style', async () => {
  for (const byPath of [SERVED, SERVED.toReversed()].flatMap(documents)) {
    const discovery = await discover(async (path) => byPath[path] ?? { kind: 'APIVersions', versions: [] });
    const found = [
      discovery.find(`${GROUP}/v1`, 'Template'),
      discovery.preferred(GROUP, 'Template'),
      discovery.lookup('template'),
    ];
    expect([...found, ...discovery.types].map(({ plural }) => plural)).toEqual(Array(4).fill('templates'));
  }
});
