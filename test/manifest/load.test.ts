import { describe, expect, test } from 'vitest';
import { lineFinder } from '../../src/manifest/parse.js';
import { HEAD, load, said, valuesOf } from './support.js';

const CLEAN = `${HEAD}data:\n  café: |\n    crème\n    brûlée\n`;
const OBJECT = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' }, data: { café: 'crème\nbrûlée\n' } };
const JSON_TEXT = JSON.stringify(OBJECT, null, '\t');

async function placesOf(content) {
  const { resources, errors } = await load(content);
  expect(errors).toEqual([]);
  return resources.map(({ resource, line }) => `${resource.kind} ${resource.metadata.name} ${line}`);
}

describe('a file', () => {
  test.each([
    ['a byte order mark', `\ufeff${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['UTF-16LE', Buffer.from(`\ufeff${CLEAN}`.replaceAll('\n', '\r\n'), 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
    ['UTF-16 and no byte order mark', Buffer.from(CLEAN, 'utf16le')],
    ['no final newline', CLEAN.trimEnd()],
    ['a directive and markers', `%YAML 1.2\n--- # first\n${CLEAN}...\n---\n# the end\n`],
    ['a byte order mark after a marker', `# a\n---\n\ufeff${CLEAN}`],
    ['everything indented', CLEAN.replace(/^(?=.)/gm, '    ')],
    ['JSON', JSON_TEXT],
    ['JSON, a byte order mark and CRLF', `\ufeff${JSON_TEXT.replaceAll('\n', '\r\n')}`],
    ['JSON and a trailing comma', JSON_TEXT.replace('"web"', '"web",')],
  ])('saved with %s gives what the clean file gives', async (_, content) => {
    const { resources, errors, warnings } = await load(content);
    expect([resources.map(({ resource }) => resource), errors, warnings]).toEqual([[OBJECT], [], []]);
  });

  test.each(['', '\n', '# nothing yet', '---\n---\n', 'null'])('of only %j holds nothing', async (content) => {
    expect(await load(content)).toEqual({ resources: [], errors: [], warnings: [] });
  });

  test('gives each document its line, also one that follows "..."', async () => {
    const places = await placesOf(`# a\n${HEAD}---\n\n${HEAD}...\n${HEAD}`);
    expect(places).toEqual(['ConfigMap web 2', 'ConfigMap web 8', 'ConfigMap web 13']);
  });

  test.each(['\n', '\n---\n'])('may hold JSON objects with %j between them', async (between) => {
    expect(await placesOf([JSON_TEXT, JSON_TEXT].join(between))).toHaveLength(2);
  });

  test('of JSON keeps int64, "__proto__" and characters that YAML would not', async () => {
    const text = JSON_TEXT.replace('"data"', '"__proto__": [9223372036854775807, "\x7f \u2028 \x85\\/"], "data"');
    const [{ resource }] = (await load(text)).resources;
    expect(new Map(Object.entries(resource)).get('__proto__')).toEqual([2n ** 63n - 1n, '\x7f \u2028 \x85/']);
  });

  test.each([
    [`${HEAD}data:\n  a: x\n  a: z\n`, 7],
    [JSON_TEXT.replace(/"café".*/, '"a": "x",\n"a": "z"'), 9],
  ])('with a key twice takes the last, and warns', async (text, line) => {
    const { resources, warnings } = await load(text);
    expect(resources[0].resource.data).toEqual({ a: 'z' });
    expect(said(warnings)).toEqual([`a.yaml:${line}: the key "a" is given twice; the last one counts`]);
  });
});

describe('a List', () => {
  const item = '{apiVersion: v1, kind: Secret, metadata: {name: a}}';
  test.each([
    [`kind: List\nitems: [${item}, {kind: List, items: [${item}]}]`, ['Secret a 1', 'Secret a 1']],
    ['kind: SecretList\nitems: [{metadata: {name: b}}]', ['Secret b 1']],
    ['kind: List\nitems: null', []],
    ['kind: AllowList\nmetadata: {name: c}\nitems: [10.0.0.1]', ['AllowList c 1']],
  ])('%j gives %j', async (text, expected) => {
    expect(await placesOf(`apiVersion: v1\n${text}`)).toEqual(expected);
  });
});

test('metadata that a template left empty is absent, and an empty label is an empty string', async () => {
  const { resources } = await load(`${HEAD}  namespace:\n  annotations:\n  labels:\n    tier:\n`);
  expect(resources[0].resource.metadata).toStrictEqual({ name: 'web', labels: { tier: '' } });
});

test('a hook may have generateName in place of a name', async () => {
  const { resources } = await load(HEAD.replace('name:', 'generateName:'));
  expect(resources[0].resource.metadata).toEqual({ name: '', generateName: 'web' });
});

test.each([
  ['a values file', 'replicas: 2\nimage: {tag: v1}\nkind: Deployment\n'],
  ['a values file with a short key', 'id: 1\nkind: Deployment\nnameOverride: web\n'],
  ['.sops.yaml', 'creation_rules:\n  - age: age1abc\n'],
  ['a CI workflow', 'on: [push]\njobs:\n  test:\n    runs-on: ${{ matrix.os }}\n'],
  ['Chart.yaml', 'apiVersion: v1\nname: web\nversion: 1.0.0\n'],
  ['a JSON patch', '- op: remove\n  path: /spec\n'],
  ['package.json', '{"name": "web", "version": "1.0.0"}'],
  ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: []\n'],
  ['local configuration', `${HEAD}  annotations: {config.kubernetes.io/local-config: "true"}\n`],
])('%s is skipped with a note', async (_, text) => {
  expect(await load(text)).toMatchObject({ resources: [], errors: [], warnings: [{ code: 'not-a-manifest' }] });
});

test.each([
  [HEAD.replace('kind', 'knid'), '2: kind is missing (is "knid" a misspelling of it?)'],
  [HEAD.replace('kind', 'Kind'), '2: kind is missing (is "Kind" a misspelling of it?)'],
  [HEAD.replace('apiVersion', 'apiversion'), '1: ConfigMap web: apiVersion is missing (is "apiversion"'],
  [HEAD.replace('metadata', 'metdata'), '3: metadata is missing (is "metdata"'],
  [HEAD.replace('name', 'nmae'), '4: metadata.name is missing (is "nmae"'],
  ['ApiVersion: v1\nKind: Secret\nMetadata: {name: a}', '1: apiVersion is missing'],
  [HEAD.replace('kind', '# kind'), '1: kind is missing'],
  ['apiVersion: apps/v1\n', '1: kind is missing'],
  ['kind: Service\nspec: {}', '1: apiVersion is missing'],
  [`${HEAD}---\ndata: {}`, '6: the document has no apiVersion and no kind: is a "---" in the middle'],
  [HEAD + HEAD, '7: kind and metadata are both given twice: is a "---" missing'],
  ['apiVersion: v1\nkind: List\nitmes: []', '1: items is missing (is "itmes"'],
  ['apiVersion: v1\nkind: List\nitems:\n  - text', '4: items[0] is not an object'],
  [`[${JSON_TEXT}]`, '1: manifests cannot stand in a bare list'],
  ['version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n', '1: the file is a Git LFS pointer'],
  ['../base/web.yaml', '1: the document is plain text'],
  [HEAD.replace('web', '123'), '4: metadata.name must be a string, but YAML reads it as a number: put it in quotes'],
  [HEAD.replace('web', '../x'), '4: ConfigMap ../x: metadata.name cannot be'],
  [HEAD.replace('v1', 'a/../v1'), '1: ConfigMap web: apiVersion must be "version" or "group/version"'],
  [`${HEAD}  labels:\n    a: b\n    beta: yes`, '7: ConfigMap web: metadata.labels["beta"] must be a string, but'],
  [`${HEAD}  annotations: [a]`, '5: ConfigMap web: metadata.annotations must be a mapping'],
  [`${HEAD}sops: {mac: x}`, '1: it is still encrypted with SOPS'],
  [`${HEAD}data:\n  a: ENC[AES256_GCM,data:YQ==,type:str]`, '1: it is still encrypted with SOPS'],
  [`${HEAD}data:\n\ta: b`, '6: not valid YAML: the line is indented with a tab'],
  [`${HEAD}---\na: b: c`, '6: not valid YAML: a key follows a value'],
  [`${HEAD}data:\n  a: "b\n  c: d\n`, '7: not valid YAML: a quote, bracket'],
  [`${HEAD}data:\n  a: "C:\\dir"`, '6: not valid YAML: a "\\" in double quotes'],
  [`${HEAD}data:\n  a: "\\ud800"`, '6: not valid YAML: a "\\" in double quotes'],
  [`${HEAD}data:\n  a: \x1b[0m`, '6: not valid YAML: the line has a control character'],
  [`${HEAD}data:\n  a: {{ .Values.a }}`, '6: a key cannot be a mapping or a list (it looks like a template'],
  [`${HEAD}<<<<<<< HEAD\na: 1\n=======\n`, /^a.yaml:5: .*merge conflict markers/],
  [`${HEAD}data:\n\u00a0\u00a0a: b`, '6: not valid YAML: the line is indented with no-break spaces'],
  [`\`\`\`yaml\n${HEAD}`, /^a.yaml:1: .*Markdown code fence/],
  [HEAD.replace(': ', ':\u00a0'), /^a.yaml:1: .*no-break space follows a colon/],
  [`// web\n${JSON_TEXT}`, /^a.yaml:1: .*a comment starts with "#"/],
  [`${HEAD}v: *.example.com`, '5: an alias has no anchor before it'],
  [`${HEAD}v: &a [*a]`, '5: an alias is inside its own anchor'],
  [`${HEAD}v: .inf`, '5: JSON has no infinity'],
  [`${HEAD}v: {~: 1}`, '5: a key cannot be null'],
  [`${HEAD}v: {<<: 1}`, '5: "<<" takes a mapping'],
  [`${HEAD}v: [a:]`, '5: inside brackets, a value that'],
  [`${HEAD}v:\n  ? 'a' b`, '6: not valid YAML: a colon is missing'],
  [`${HEAD}v: !!int a`, '5: the value is not of the type'],
  [`${HEAD}v: !!timestamp 1`, '5: the value is not of the type'],
  [`${HEAD}v: !!binary 4oI=`, '5: !!binary must hold UTF-8'],
  [JSON_TEXT.replace('"v1",', '"v1"'), '3: not valid JSON: "," or "}" is due here'],
  [`${JSON_TEXT}\n{"a":`, '11: not valid JSON: a value is due here'],
  ['{"a": "\\ud800"}', '1: not valid JSON: a string has half of a surrogate pair'],
  ['{"a": 1e999}', '1: not valid JSON: the number is too large'],
  [Buffer.from(CLEAN, 'latin1'), '6: the file is not valid UTF-8'],
  [Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0]), /^a.yaml: the file is UTF-32/],
])('%j is an error, not a removal', async (content, expected) => {
  const [first] = said((await load(content)).errors);
  expect(first).toMatch(typeof expected === 'string' ? `a.yaml:${expected}` : expected);
});

describe('the line of a path', () => {
  const yaml = '---\n---\na: 1\n---\nbase: &b\n  on: 1\nlist:\n  - x\n  - <<: *b\n    k: [1,\n      2]\n';
  test.each([
    [yaml, 1, [], 5],
    [yaml, 1, ['list', 1, 'k', 1], 11],
    [yaml, 1, ['list', 1, 'true'], 6],
    [yaml, 1, ['list', 2], undefined],
    [yaml, 2, ['a'], undefined],
    [yaml.replaceAll('\n', '\r\n'), 1, ['list'], 7],
    [`${JSON_TEXT}\n${JSON_TEXT}`.replaceAll('\n', '\r\n'), 1, ['metadata', 'name'], 15],
  ])('%#: is found through aliases, merges and JSON', async (text, index, path, line) => {
    expect((await lineFinder(text))(index, path)).toBe(line);
  });
});

// Each has an anchor, which leaves it to the yaml package.
test.each([
  ['a: &x\n  b: [one,\ntwo]\n  c: |\n    text\n', { b: ['one', 'two'], c: 'text\n' }],
  ['a: &x\n  b: [one \ntwo]\n', { b: ['one two'] }],
  ['a: &x\n  - "one\ntwo"\n  - {b: \'three\nfour\',\nc: [\n]}\n', ['one two', { b: 'three four', c: [] }]],
])('lines inside brackets or quotes may have any indentation: %j', async (text, a) => {
  expect(await valuesOf(text)).toEqual([{ a }]);
});
