import { beforeAll, expect, it } from 'vitest';
import { serialize } from '../../../src/manifest/json.js';
import { checkAgainstCrd } from '../../../src/reconcile/plan/schema/index.js';
import { crd, defer, sharedCluster, unique, widget } from '../../support/index.js';

const text = (more = {}) => ({ type: 'string', ...more });
const whole = (more = {}) => ({ type: 'integer', ...more });
const record = (properties, more = {}) => ({ type: 'object', properties, ...more });
const list = (items, more = {}) => ({ type: 'array', items, ...more });
const OPEN = { 'x-kubernetes-preserve-unknown-fields': true };
const pod = (more) => ({ apiVersion: 'v1', kind: 'Pod', ...more });

/** Each field's schema, and values to try in it. The server decides which are good. */
const FIELDS = {
  text: [text({ minLength: 2, maxLength: 3 }), 'ab', '😀😀😀', 'a', 'abcd', 12, true, null, [], {}],
  whole: [
    whole(),
    1,
    1.5,
    '1',
    9007199254740993n,
    9223372036854775807n,
    -9223372036854775808n,
    9223372036854775808n,
    1e30,
  ],
  small: [whole({ format: 'int32' }), 2147483647, 2147483648],
  bounded: [whole({ minimum: 1, maximum: 5, exclusiveMaximum: true }), 0, 1, 4, 5, 9007199254740993n],
  even: [whole({ multipleOf: 2 }), 4, 3, 9007199254740993n],
  halves: [{ type: 'number', minimum: 0.5, multipleOf: 1.5 }, 0, 4, 4.5, 0.25],
  branch: [whole({ anyOf: [{ maximum: 1 }, { minimum: 5 }] }), 1, 3, 5],
  real: [{ type: 'number', multipleOf: 0.1 }, 0.3, 0.35, 1, 'x'],
  wholeOrReal: [{ type: 'number' }, 1, 1e30],
  deep: [
    record({ a: list(record({ b: record({ c: text() }) })) }, OPEN),
    { a: [{ b: { d: 1 } }] },
    { a: [{ b: { c: 1 } }] },
  ],
  flag: [{ type: 'boolean' }, false, 'true'],
  choice: [text({ enum: ['a', 'b'] }), 'a', 'A', ''],
  maybe: [text({ nullable: true }), null, 'a', 1],
  maybeChoice: [text({ nullable: true, enum: ['a'] }), null, 'a'],
  nullDefault: [record({ a: text({ default: 'x' }) }), { a: null }, null],
  port: [
    { 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { type: 'string' }], pattern: '^\\d+%$' },
    80,
    '5%',
    'http',
    1.5,
    true,
    {},
  ],
  closed: [record({ a: text() }), {}, { a: 'x' }, { b: 'x' }, { b: null }, { a: null }, { constructor: 'x' }],
  bare: [{ type: 'object' }, {}, { a: 1 }],
  open: [record({ a: record({ b: text() }) }, OPEN), { z: { y: [null] } }, { a: { b: 1 } }, { a: { c: 1 } }, 'x'],
  anything: [OPEN, 1, 'x', [1], { a: 1 }, null],
  map: [
    { type: 'object', additionalProperties: whole(), maxProperties: 1 },
    { a: 1 },
    { a: 'x' },
    { a: 1, b: 2 },
    { a: null },
  ],
  needed: [
    record({ a: text(), b: text({ default: 'x' }) }, { required: ['a', 'b'] }),
    { a: 'x' },
    { b: 'x' },
    { a: null },
  ],
  embedded: [
    { type: 'object', 'x-kubernetes-embedded-resource': true, ...OPEN },
    pod({ metadata: { name: 'a', creationTimestamp: null }, spec: { z: 1 } }),
    pod(),
    { kind: 'Pod' },
    pod({ metadata: { nmae: 'a' } }),
    pod({ metadata: { labels: { a: 'not valid' } } }),
    pod({ apiVersion: 'a/b/c' }),
    pod({ kind: 'not valid' }),
    pod({ metadata: { name: 'a/b' } }),
    pod({ metadata: { name: 'Any_Name', namespace: 'a' } }),
    pod({ metadata: { namespace: 'a.b' } }),
  ],
  embeddedJob: [
    record({ kind: text({ enum: ['Job'], default: 'Job' }) }, { 'x-kubernetes-embedded-resource': true, ...OPEN }),
    { apiVersion: 'batch/v1' },
    pod(),
  ],
  records: [
    list(record({ a: text() }, { 'x-kubernetes-map-type': 'atomic' }), { 'x-kubernetes-list-type': 'set' }),
    [],
    [{ a: 'x' }],
  ],
  items: [list(text(), { minItems: 1 }), ['a', 'a'], [], [1], [null], 'a'],
  set: [list(text(), { 'x-kubernetes-list-type': 'set' }), ['a', 'b'], ['a', 'b', 'a']],
  keyed: [
    list(record({ port: whole(), protocol: text({ default: 'TCP' }) }, { required: ['port'] }), {
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['port', 'protocol'],
    }),
    [{ port: 1 }, { port: 1, protocol: 'UDP' }],
    [{ port: 1 }, { port: 1, protocol: 'TCP' }],
    [{ protocol: 'UDP' }],
  ],
  either: [
    record({ a: text(), b: text() }, { oneOf: [{ required: ['a'] }, { required: ['b'] }] }),
    { a: '' },
    {},
    { a: '', b: '' },
  ],
  never: [text({ not: { enum: ['root'] } }), 'root', 'user'],
  anyCase: [text({ pattern: '(?i)^(keep|drop)$' }), 'KEEP', 'other'],
  anchored: [text({ pattern: '\\A[[:alpha:]\\_]+\\z' }), 'a_b', 'a1', 'a\n'],
  letters: [text({ pattern: '^(?P<word>\\pL+)\\-{x}.$' }), 'é-{x}\r', '1-{x}a'],
  dashed: [text({ pattern: '^[\\w-.]+[]a]\\s?$' }), 'a-.]', 'a+]', 'aa\u00a0'],
  spaced: [text({ pattern: '^[\\s-a]$' }), '-', 'A'],
  time: [
    text({ format: 'date-time' }),
    '2030-01-02T03:04:05Z',
    '2030-01-02t03:04:05.1+01:00',
    '2030-01-02',
    '2030-02-30T00:00:00Z',
  ],
  duration: [text({ format: 'duration' }), '1h30m', '0', '3 days', 'soon', '15', '1d', '.5s', '1y', '1mo'],
  bytes: [text({ format: 'byte' }), 'YQ==', 'not base64', '', 'YQ', 'password1', 'a-b_'],
  host: [text({ format: 'hostname' }), 'my-host.example.com', 'a-b', 'my-host', '*.example.com', '192.0.2.1', 'a..com'],
  hardware: [text({ format: 'mac' }), '00:11:22:33:44:55', '0011.2233.4455', '00:11:22:33:44', '00:11-22:33:44:55'],
  address6: [text({ format: 'ipv6' }), '2001:db8::1', 'fe80::1%eth0'],
  address: [text({ format: 'ipv4' }), '192.0.2.1', '192.0.2.256', '::1'],
  network: [text({ format: 'cidr' }), '192.0.2.0/24', '2001:db8::/64', '192.0.2.0/33', '192.0.2.0'],
  link: [text({ format: 'uri' }), 'https://example.com/a b', '/path', 'example', 'https://{host}/', 'a_b://c'],
  id: [text({ format: 'uuid' }), '00000000-0000-4000-8000-00000000000A', 'abc'],
  id4: [text({ format: 'uuid4' }), '00000000-0000-4000-8000-00000000000a', '00000000-0000-1000-8000-00000000000a'],
  madeUp: [text({ format: 'colour' }), 'anything'],
};

const METADATA = [
  { name: 'a.b-c' },
  { name: 'Upper' },
  { name: 'x'.repeat(254) },
  { labels: { 'example.com/a_b': '', B: 'x'.repeat(63) } },
  { labels: { a: 'x'.repeat(64) } },
  { labels: { 'a/b/c': 'x' } },
  { labels: { a: 1 } },
  { labels: null, creationTimestamp: null },
  { annotations: { 'Example.com/A': 'any text' } },
  { annotations: { 'a b': '' } },
  { annotations: { a: 'x'.repeat(262_144) } },
  { finalizers: ['not valid'] },
  { finalizers: ['a/b', 'a/b'] },
  { generateName: 'a-' },
  { generateName: 'A_' },
  { ownerReferences: [pod({ name: 'a', uid: '1' })] },
  { ownerReferences: [pod({ name: 'a' })] },
  { ownerReferences: [pod({ name: 'a', uid: '1', controler: true })] },
  { ownerReferences: ['1', '2'].map((uid) => pod({ name: 'a', uid, controller: true })) },
  { lables: { a: 'b' } },
];

const cluster = sharedCluster(1);
const group = `${unique()}.example.com`;
const withSpec = (properties) => crd(group, 'Widget', { spec: record(properties) });
const definition = withSpec(Object.fromEntries(Object.entries(FIELDS).map(([name, [schema]]) => [name, schema])));

beforeAll(async () => {
  await cluster.apply(definition);
  defer(() => cluster.delete(definition.kind, definition.metadata.name));
});

async function expectAgreement(resource) {
  const path = await cluster.path(`Widget.${group}`, resource.metadata.name, 'default');
  const headers = { 'content-type': 'application/apply-patch+yaml' };
  const query = '?dryRun=All&fieldManager=test&fieldValidation=Strict';
  const { status, body } = await cluster.request('PATCH', path + query, serialize(resource), headers);
  const { errors } = await checkAgainstCrd(definition, resource);
  const story = `${serialize(resource).slice(0, 200)}\nserver: ${body.message?.slice(0, 300)}\ntrueup: ${errors}`;
  expect.soft(errors.length === 0, story).toBe(status < 300);
}

it.each(Object.keys(FIELDS))('agrees with the server on values of the field %s', async (field) => {
  for (const value of FIELDS[field].slice(1)) await expectAgreement(widget(group, 'w', { [field]: value }));
});

it('agrees with the server on metadata and top-level fields', async () => {
  for (const metadata of METADATA) await expectAgreement(widget(group, 'w', {}, metadata));
  await expectAgreement({ ...widget(group, 'w'), sepc: {} });
  await expectAgreement(widget(group, 'w', null));
});

it('names each field at fault, and never its value', async () => {
  const spec = {
    choice: 'canary',
    anyCase: 'canary',
    time: 'canary',
    whole: 'canary',
    set: ['canary', 'canary'],
    needed: {},
    flga: 'canary',
  };
  expect((await checkAgainstCrd(definition, widget(group, 'w', spec))).errors).toEqual([
    'spec.whole must be of type integer, not string',
    'spec.set[1] repeats item 0',
    'spec.flga is an unknown field (did you mean "flag"?)',
    'spec.choice must be one of "a","b"',
    'spec.anyCase must match (?i)^(keep|drop)$',
    'spec.time must be a valid date-time',
    'spec.needed.a is required',
  ]);
});

it('admits to rules that it cannot judge, and never fails on them', async () => {
  const hard = withSpec({
    cel: whole({ 'x-kubernetes-validations': [{ rule: 'self > 1' }] }),
    flags: text({ pattern: '^a(?s:.)(?U)b+$' }),
    backtracking: text({ pattern: '^(a+)+$' }),
    plain: text(),
  });
  for (const spec of [{ cel: 0 }, { flags: 'x' }, { backtracking: `${'a'.repeat(80)}!` }]) {
    expect(await checkAgainstCrd(hard, widget(group, 'w', spec))).toEqual({ errors: [], hasRules: true });
  }
  expect(await checkAgainstCrd(hard, widget(group, 'w', { plain: 'x' }))).toEqual({ errors: [], hasRules: false });
});

it('forgives a value that breaks a new rule only while it does not change', async () => {
  const live = widget(group, 'w', { bounded: 9, flag: true });
  expect((await checkAgainstCrd(definition, widget(group, 'w', { bounded: 9 }), live)).errors).toEqual([]);
  expect((await checkAgainstCrd(definition, widget(group, 'w', { bounded: 8 }), live)).errors).toEqual([
    'spec.bounded must be < 5',
  ]);
});
