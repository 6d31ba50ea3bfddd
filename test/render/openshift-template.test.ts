import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { processTemplate, readTemplate } from '../../src/render/openshift-template.js';
import { configMap } from '../support/index.js';

async function processed(template, given = {}, secret: string[] = []) {
  const text = typeof template === 'string' ? template : stringify({ kind: 'Template', ...template });
  const values = Object.entries(given).map(([name, value]) => [name, { value, secret: secret.includes(name) }]);
  return processTemplate(await readTemplate(Buffer.from(text), 't.yml'), new Map(values));
}

const widget = (spec, metadata = {}) => ({
  apiVersion: 'x.io/v1',
  kind: 'W',
  metadata: { name: 'w', ...metadata },
  spec,
});

test.each([
  ['a-${A}-${A}-${B}', '1', 'a-1-1-default'],
  ['${A}', '3', '3'],
  ['${A}', "$& $' \n", "$& $' \n"],
  ['${A}', '${B}', '${B}'],
  ['${A} ${B}', '${B}', 'default ${B}'],
  ['${{A}}', '3', 3],
  ['${{A}}', 'true', true],
  ['${{A}}', '{"a": [1]}', { a: [1] }],
  ['${{A}}', '"3"', '3'],
  ['${{A}}', '007', '007'],
  ['${{A}}', '', ''],
  ['x${{A}}', '3', 'x${{A}}'],
  ['${UNDECLARED} ${{UNDECLARED}} $A $(A)', '3', '${UNDECLARED} ${{UNDECLARED}} $A $(A)'],
])('%j with A=%j gives %j', async (written, A, expected) => {
  const parameters = [
    { name: 'A', value: 'unused' },
    { name: 'B', value: 'default' },
  ];
  const { resources } = await processed({ parameters, objects: [widget([written])] }, { A, UNDECLARED: 'x' });
  expect(resources[0].resource.spec).toEqual([expected]);
});

test('keys and labels are filled in, a fixed namespace is dropped, and old kinds get their group', async () => {
  const { resources } = await processed(
    {
      labels: { '${A}': '${{M}}', both: 'template' },
      parameters: [{ name: 'A' }, { name: 'M', value: '1' }],
      objects: [
        widget({ '${A}': 1 }, { namespace: 'fixed', labels: { both: 'object', own: 'x' } }),
        { ...widget({}, { namespace: '${A}' }), apiVersion: 'v1', kind: 'Route' },
      ],
    },
    { A: 'a' },
  );
  const labels = { a: '1', both: 'template' };
  expect(resources.map(({ resource }) => resource)).toEqual([
    widget({ a: 1 }, { labels: { ...labels, own: 'x' } }),
    { ...widget({}, { namespace: 'a', labels }), apiVersion: 'route.openshift.io/v1', kind: 'Route' },
  ]);
});

test('a secret is masked wherever it goes, and cannot go where nothing is masked', async () => {
  const run = (object) => processed({ parameters: [{ name: 'S' }], objects: [object] }, { S: '12' }, ['S']);
  const { resources } = await run(widget({ a: ['x${S}'], b: '${{S}}', c: 'plain' }));
  expect(resources[0].secretAt).toEqual(['/spec/a/0', '/spec/b']);
  for (const object of [widget({ '${S}': 1 }), widget({}, { name: 'w${S}' })])
    await expect(run(object)).rejects.toMatchObject({ code: 'secret-refused' });
});

test('a generated parameter is refused only if it is used and given no value', async () => {
  const parameters = [{ name: 'P', generate: 'expression', from: '[a-z]{8}', required: true }];
  const objects = [configMap('a', { p: '${P}' })];
  await expect(processed({ parameters, objects })).rejects.toMatchObject({ code: 'generated-parameter' });
  expect((await processed({ parameters, objects }, { P: 'x' })).resources[0].resource.data).toEqual({ p: 'x' });
  expect((await processed({ parameters, objects: [configMap('a')] })).errors).toEqual([]);
});

test.each([
  ['', 'one document of kind Template', 1],
  ['apiVersion: v1\nkind: ConfigMap', 'provider: directory', 1],
  ['kind: Template\nobject: []', 'objects is missing', 1],
  ['kind: Template\nobjects: {}', 'objects must be a list', 2],
  ['kind: Template\nobjects: []\nparameters:\n- name: A\n  value: 1', 'put it in quotes', 5],
  ['kind: Template\nobjects: []\nparameters:\n- value: a', 'has no name', 4],
  ['\uFEFFkind: Template\r\nobjects: []\r\nparameters:\r\n- {name: A, required: true}\r\n', 'required parameter A', 4],
])('%j is refused', async (text, message, line) => {
  await expect(processed(text)).rejects.toMatchObject({
    message: expect.stringContaining(message),
    source: `t.yml:${line}`,
  });
});

test('an item that is no object is an error, since to skip it would prune it', async () => {
  const { errors } = await processed('kind: Template\nobjects:\n- {a: b}\n');
  expect(errors).toMatchObject([{ code: 'bad-manifest', source: 't.yml:3' }]);
});
