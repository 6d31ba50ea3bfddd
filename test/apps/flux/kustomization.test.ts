import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { ageKey, everythingIn, sops } from '../../render/project.js';
import { configMap, deployment, secret, tempDir, widget, writeFiles } from '../../support/index.js';
import { asFiles, controller, errorsOf, fluxTree, kustomization, source } from './support.js';

const inFlux = { namespace: 'flux-system' };

/** What `flux build kustomization` gives, less Flux's own two labels. */
function builtByFlux(work: string, unit) {
  const file = join(writeFiles(tempDir(), asFiles({ 'unit.yaml': unit })), 'unit.yaml');
  const args = [
    'build',
    'kustomization',
    unit.metadata.name,
    '--dry-run',
    '--path',
    unit.spec.path,
    '--kustomization-file',
    file,
  ];
  const objects = parseAllDocuments(execFileSync('flux', args, { cwd: work, encoding: 'utf8' })).flatMap(
    (each) => each.toJS() ?? [],
  );
  for (const { metadata } of objects) {
    for (const key of ['name', 'namespace']) delete metadata.labels[`kustomize.toolkit.fluxcd.io/${key}`];
    if (Object.keys(metadata.labels).length === 0) delete metadata.labels;
  }
  return Object.fromEntries(objects.map((object) => [object.metadata.name, object]));
}

test('each unit gives the objects that flux build kustomization gives', async () => {
  const substitute = {
    N: '7',
    ON: 'true',
    LIST: '[a, b]',
    MAP: '{k: v}',
    PAIR: 'k: v',
    QUOTE: '"',
    LINES: 'a\nb',
    TICK: "it''s",
    EMPTY: '',
    ESC: 'a\\tb',
  };
  const spec = {
    ...{ number: '${N}', flag: '${ON}', list: '${LIST}', map: '${MAP}', pairs: ['${PAIR}'], nothing: '${EMPTY}' },
    ...{
      quoted: '${QUOTE}${N}${QUOTE}',
      lines: '${LINES}',
      single: '*${TICK} ${N}',
      colon: '${N}: x',
      block: 'a: ${N}\nb: $${N} $N $$\n',
    },
    ...{
      tab: '\t${ESC}',
      emoji: '🙂 ${N}',
      spaced: '${N} \nx',
      fallback: '${NONE:=8}',
      '${N}-key': 1,
      long: `${'word '.repeat(30)}\${NONE:=a b c}`,
    },
  };
  const units = [
    kustomization('edited', {
      ...{ targetNamespace: 'target', namePrefix: 'pre-', nameSuffix: '-post', ignoreMissingComponents: true },
      components: ['../parts/extra', '../parts/absent'],
      images: [
        { name: 'web', digest: `sha256:${'a'.repeat(64)}` },
        { name: 'side', newName: 'other' },
      ],
      patches: [{ target: { kind: 'Deployment' }, patch: '[{"op": "replace", "path": "/spec/replicas", "value": 3}]' }],
    }),
    kustomization('walked', { commonMetadata: { labels: { team: 'a' }, annotations: { note: 'b' } } }),
    kustomization('vars', { postBuild: { substitute } }),
    kustomization('no-vars', { postBuild: { substitute: {} } }),
    kustomization('generator'),
  ];
  const buildMetadata = ['originAnnotations', 'transformerAnnotations'];
  const noted = buildMetadata.map((kind) => ({
    resources: ['../shared/web.yaml'],
    namePrefix: 'a-',
    buildMetadata: [kind],
  }));
  const [, minor] = /2\.(\d+)\./.exec(execFileSync('flux', ['--version'], { encoding: 'utf8' }));
  const { apps, work, commit } = fluxTree({
    'root/units.yaml': [
      ...units,
      ...buildMetadata.map((kind, i) => kustomization(`noted-${i}`, { path: 'unnoted', buildMetadata: [kind] })),
      controller('kustomize-controller', `v1.${minor}.9`),
    ],
    'edited/kustomization.yaml': {
      ...{ resources: ['../shared/web.yaml'], namespace: 'own', namePrefix: 'own-' },
      images: [
        { name: 'web', newName: 'mirror/web', newTag: '2' },
        { name: 'side', newTag: '3' },
      ],
      patches: [{ target: { kind: 'Deployment' }, patch: '[{"op": "add", "path": "/spec/replicas", "value": 2}]' }],
    },
    'shared/web.yaml': [deployment('web'), deployment('side', { image: 'side:1' })],
    'parts/extra/kustomization.yaml': { kind: 'Component', resources: ['map.yaml'] },
    'parts/extra/map.yaml': configMap('extra'),
    'walked/a.yml': configMap('a'),
    'walked/empty.yaml': '# Nothing yet.\n',
    'walked/skipped.json': JSON.stringify(configMap('json')),
    'walked/deep/er/b.yaml': configMap('b'),
    'walked/built/kustomization.yaml': { resources: ['c.yaml'] },
    'walked/built/c.yaml': configMap('c'),
    'walked/built/unlisted.yaml': configMap('unlisted'),
    'vars/all.yaml': [
      widget('example.com', 'w-${N}', spec),
      configMap('exempt', { k: '${N}' }, { labels: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } }),
    ],
    'unnoted/kustomization.yaml': { ...noted[0], buildMetadata: ['managedByLabel'] },
    ...Object.fromEntries(noted.map((file, i) => [`noted-${i}/kustomization.yaml`, file])),
    'no-vars/map.yaml': configMap('untouched', { k: '${N:=1} $$' }),
    'generator/kustomization.yaml': { configMapGenerator: [{ name: 'made', literals: ['a=b'] }] },
  });
  const all = await apps();
  expect(errorsOf(all)).toEqual({});
  for (const unit of units)
    expect(all[unit.metadata.name].objects, unit.metadata.name).toEqual(builtByFlux(work, unit));
  // The field overwrites the file's key. Flux's CLI before 2.9 knows only that key.
  for (const name of ['noted-0', 'noted-1'])
    expect(all[name].objects, name).toEqual(builtByFlux(work, kustomization(name)));
  expect(all.vars.objects['w-7'].spec).toMatchObject({ number: 7, quoted: '7', pairs: [{ k: 'v' }] });
  expect(Object.keys(all.walked.objects).sort()).toEqual(['a', 'b', 'c']);

  commit({ 'root/units.yaml': units[0] });
  expect(JSON.stringify((await apps()).edited.objects)).toMatch(/(?=.*"mirror\/web@sha256:a)(?=.*"other:3")/);
});

test('variables come from other units, reach into children, and stay secret if they were', async () => {
  const { identity, recipient } = await ageKey();
  const second = await ageKey();
  const encrypted = (object, to: string) =>
    sops('secret.yaml', stringify(object), '--age', to, '--encrypted-regex', '^stringData$');
  const substituteFrom = [
    { kind: 'ConfigMap', name: 'vars' },
    { kind: 'Secret', name: 'hidden' },
    { kind: 'ConfigMap', name: 'absent', optional: true },
  ];
  const { apps, home, cache } = fluxTree(
    {
      'root/units.yaml': [
        kustomization('parent', {
          postBuild: { substituteFrom, substitute: { C: 'inline' } },
          commonMetadata: { labels: { team: 'a' } },
        }),
        kustomization('settings', { decryption: { provider: 'sops' } }),
        kustomization('keyed', { decryption: { provider: 'sops', secretRef: { name: 'age' } } }),
        kustomization('always', { path: 'defaults', postBuild: { substituteStrategy: 'Always' } }),
      ],
      'settings/vars.yaml': configMap('vars', { A: 'map', B: 'map', C: 'map' }, inFlux),
      'settings/hidden.yaml': encrypted(secret('hidden', { B: 'correct-horse' }, inFlux), recipient),
      'settings/age.yaml': encrypted(secret('age', { 'own.agekey': second.identity }, inFlux), recipient),
      'keyed/wrapped.yaml': {
        ...secret('wrapped', undefined),
        data: { k: btoa(sops('a.yaml', 'a: battery-staple\n', '--age', recipient)) },
      },
      'keyed/secret.yaml': encrypted(secret('keyed', { k: 'battery-staple' }), second.recipient),
      'parent/all.yaml': [
        configMap('shown', { a: '${A}', b: 'is ${B}', c: '${C}' }, { labels: { team: 'b' } }),
        kustomization('child', { postBuild: { substitute: { PASSED: '${B}' } } }),
      ],
      'child/map.yaml': configMap('child', { passed: '${PASSED^^}', own: '${A:=not inherited}' }),
      'child/named.yaml': configMap('named', { '${PASSED}.conf': 'a' }),
      'defaults/map.yaml': configMap('default', { k: '${X:=used}' }),
    },
    'sops_key_file = "key"',
  );
  writeFileSync(join(home, 'key'), identity);
  const all = await apps();
  expect(errorsOf(all)).toEqual({});
  expect(all.parent.resources).toMatchObject([
    {
      resource: { metadata: { labels: { team: 'a' } }, data: { a: 'map', b: 'is correct-horse', c: 'inline' } },
      secretAt: ['/data/b'],
    },
  ]);
  expect(all.parent).toMatchObject({
    inputKey: undefined,
    warnings: [{ message: expect.stringContaining('ConfigMap flux-system/absent') }],
  });
  expect(all.parent.after).toContainEqual(expect.objectContaining({ name: 'settings', needs: 'order' }));
  expect(all.child.resources).toMatchObject([
    { resource: { data: { passed: 'CORRECT-HORSE', own: 'not inherited' } }, secretAt: ['/data/passed'] },
    { resource: { data: { 'correct-horse.conf': 'a' } }, secretAt: ['/data'] },
  ]);
  expect([all.keyed.objects.keyed.stringData.k, all.always.objects.default.data.k]).toEqual(['battery-staple', 'used']);
  expect(parse(atob(all.keyed.objects.wrapped.data.k))).toEqual({ a: 'battery-staple' });
  expect(everythingIn(cache)).not.toMatch(/correct-horse|battery-staple/i);
  const sealed = await apps({ sealed: true });
  expect([errorsOf(sealed), sealed.parent.objects.shown.data.b]).toEqual([{}, expect.stringMatching(/^is sealed/)]);
});

test("an object's name is checked once its variables are filled in, also at the top of the tree", async () => {
  const postBuild = { substitute: { DOMAIN: 'shop.example' } };
  const exempt = { annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } };
  const { apps } = fluxTree({
    'root/units.yaml': [
      kustomization('flux-system', { path: 'root', postBuild }),
      kustomization('unfilled', { postBuild }),
      configMap('${DOMAIN/./-}-tls', {}, { namespace: '${DOMAIN%%.*}' }),
    ],
    'unfilled/map.yaml': configMap('${DOMAIN/./-}', {}, exempt),
  });
  const all = await apps();
  expect(all['flux-system'].objects['shop-example-tls'].metadata.namespace).toBe('shop');
  expect(errorsOf(all)).toEqual({
    unfilled: [expect.objectContaining({ code: 'bad-manifest', source: 'unfilled/map.yaml' })],
  });
});

test('a kustomization that is all comments renders nothing, whatever lies beside it', async () => {
  const { apps } = fluxTree({
    'root/units.yaml': kustomization('off'),
    'off/kustomization.yaml': '# resources: [map.yaml]\n',
    'off/map.yaml': configMap('map'),
  });
  expect((await apps()).off).toMatchObject({ resources: [], errors: [], policy: { allowEmpty: false } });
});

test('a Kustomization that names no Secret for its keys gets that of --sops-age-secret', async () => {
  const { identity, recipient } = await ageKey();
  const login = stringify(secret('login', { k: 'correct-horse' }));
  const { apps } = fluxTree({
    'root/units.yaml': [
      controller('kustomize-controller', 'v1.7.0', '--sops-age-secret=age'),
      secret('age', { 'all.agekey': identity }, inFlux),
      kustomization('locked', { decryption: { provider: 'sops' } }, { namespace: 'shop' }),
    ],
    'locked/login.yaml': sops('secret.yaml', login, '--age', recipient, '--encrypted-regex', '^stringData$'),
  });
  expect((await apps())['shop.locked'].objects.login.stringData).toEqual({ k: 'correct-horse' });
});

test('what cannot be honoured fails that unit alone, with its field and line', async () => {
  const { recipient } = await ageKey();
  const faulty = {
    typo: [{ targetNamespce: 'a' }, 'spec.targetNamespce is not a known field (did you mean "targetNamespace"?)'],
    bucket: [{ sourceRef: { kind: 'Bucket', name: 'b' } }, 'spec.sourceRef names a Bucket'],
    sourceless: [{ sourceRef: { kind: 'GitRepository', name: 'x' } }, 'own_source = "flux-system/x"'],
    keyless: [
      { sourceRef: { kind: 'OCIRepository', name: 'signed' } },
      'add "oci://registry.example.invalid/a" to skip_verify',
    ],
    pathless: [{}, 'spec.path cannot be read'],
    remote: [{ components: ['https://git.example.invalid/a/b'] }, 'spec.components[0] must be a path'],
    input: [
      { path: 'fine', postBuild: { substituteFrom: [{ kind: 'Secret', name: 'gone' }] } },
      'Secret flux-system/gone',
    ],
    dotted: [{ path: 'fine', postBuild: { substitute: { 'a.b': 'c' } } }, 'no name for a variable'],
    cluster: [{ kubeConfig: { secretRef: { name: 'edge-kubeconfig' } } }, 'add [clusters.edge]'],
  };
  const { apps, commit } = fluxTree({
    'root/units.yaml': [
      ...Object.entries(faulty).map(([name, [spec]]) => kustomization(name, spec)),
      ...['fine', 'locked', 'junk', 'charts'].map((name) => kustomization(name)),
      kustomization('strict', { path: 'fine', postBuild: { substitute: { OTHER: 'a' } } }),
      source('OCIRepository', 'signed', { url: 'oci://registry.example.invalid/a', verify: { provider: 'cosign' } }),
    ],
    'fine/map.yaml': configMap('fine', { k: 'a${NONE}' }),
    'locked/secret.yaml': sops(
      'secret.yaml',
      stringify(secret('a', { k: 'v' })),
      '--age',
      recipient,
      '--encrypted-regex',
      '^stringData$',
    ),
    'junk/values.yaml': 'replicas: 2\n',
    'charts/kustomization.yaml': { helmCharts: [{ name: 'a' }] },
  });
  const says = (text, source = /^root\/units\.yaml:\d+$/) => [
    expect.objectContaining({ message: expect.stringContaining(text), source: expect.stringMatching(source) }),
  ];
  expect(errorsOf(await apps())).toEqual({
    ...Object.fromEntries(Object.entries(faulty).map(([name, [, text]]) => [name, says(text)])),
    locked: says('has no spec.decryption', /^locked/),
    junk: says('kustomize', /values\.yaml/),
    charts: says('write a HelmRelease', /^charts/),
    strict: says('at /data/k, ${NONE} is not defined', /^fine/),
  });

  commit({
    'root/units.yaml': [
      kustomization('strict', { path: 'fine', postBuild: { substitute: { OTHER: 'a' } } }),
      controller('kustomize-controller', 'v1.8.5'),
      controller('source-controller', 'v1.8.5'),
    ],
  });
  const { strict, 'flux.lab': root } = await apps();
  expect([strict.objects.fine.data, strict.warnings[0].code]).toEqual([{ k: 'a' }, 'undefined-variable']);
  expect(root).toMatchObject({
    resources: [],
    warnings: [
      {
        code: 'controller-left-out',
        message: expect.stringMatching(/kustomize-controller, .*source-controller are left out/),
      },
    ],
  });
});
