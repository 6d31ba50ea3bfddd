import { describe, expect, test } from 'vitest';
import { ownersOf } from '../../src/actions/blame/owners.js';
import { containerWith } from '../../src/actions/search/wants.js';
import { differingPaths } from '../../src/actions/workload/compare.js';
import { envEdit, imageEdit } from '../../src/actions/workload/containers.js';
import { containersIn, templatesIn } from '../../src/actions/workload/pod-template.js';
import { objectAt } from '../../src/model/json.js';
import { withValue } from '../../src/model/paths.js';

const pod = { spec: { containers: [{ name: 'main' }] } };

test.each([
  ['a Pod', pod, ['spec']],
  ['a CronJob', { spec: { jobTemplate: { spec: { template: pod } } } }, ['spec.jobTemplate.spec.template']],
  [
    'a custom kind with several',
    { spec: { roles: [{ pod }, { pod }] }, status: { pod } },
    ['spec.roles.0.pod', 'spec.roles.1.pod'],
  ],
  ['a Rollout with an empty one', { spec: { template: { spec: { containers: [] } } } }, []],
])('the pod templates of %s are found by shape', (_name, object, paths) => {
  expect(templatesIn(object).map((path) => path.join('.'))).toEqual(paths);
});

describe('an edit', () => {
  const object = {
    spec: {
      initContainers: [{ name: 'setup' }],
      containers: [
        { name: 'main', env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }] },
        { name: 'proxy' },
      ],
    },
  };
  const each = ({ spec }, key) => [...spec.initContainers, ...spec.containers].map((container) => container[key]);
  const edited = (resource, edit) =>
    containersIn(resource).reduce((result, container) => {
      const { path } = container;
      return withValue(result, path, edit.changesTo(container).reduce(containerWith, objectAt(result, ...path)));
    }, resource);
  const A = [{ name: 'A', value: 'x=y-' }];

  test('of variables reaches every container but the init ones, unless -c picks', () => {
    expect(each(edited(object, envEdit(['A=x=y-'], [])), 'env')).toEqual([undefined, A, A]);
    expect(each(edited(object, envEdit(['A=x=y-'], ['se*'])), 'env')).toEqual([
      A,
      object.spec.containers[0].env,
      undefined,
    ]);
  });

  test('that removes the last variable leaves no empty list', () => {
    expect(edited(object, envEdit(['A-'], [])).spec.containers).toEqual([{ name: 'main' }, { name: 'proxy' }]);
  });

  test('to an empty value is met by a variable that the server stored with none', () => {
    const live = { spec: { containers: [{ name: 'main', env: [{ name: 'A' }] }] } };
    expect(edited(live, envEdit(['A='], []))).toEqual(live);
  });

  test('of images prefers a name to a wildcard', () => {
    expect(each(edited(object, imageEdit(['main=a', '*=b'])), 'image')).toEqual(['b', 'a', 'b']);
  });

  test('refuses bad arguments, and does not echo what may be a secret', () => {
    expect(() => envEdit(['A=1', 'hunter2'], [])).toThrow('variable 2 must be KEY=VALUE, or KEY- to remove it');
    expect(() => envEdit(['A=1', 'A-'], [])).toThrow(/twice/);
    expect(() => imageEdit(['web:2'])).toThrow(/CONTAINER=IMAGE/);
  });
});

describe('reading back', () => {
  const faults = (live, wanted, before) => differingPaths(live, wanted, before).map((path) => path.join('.'));

  test('allows for defaults, additions and rewritten quantities', () => {
    const wanted = { env: [{ name: 'A', value: '' }], hostNetwork: false, limits: { cpu: 0.5, memory: '1024Mi' } };
    const live = { env: [{ name: 'X' }, { name: 'A' }], dnsPolicy: 'Default', limits: { cpu: '500m', memory: '1Gi' } };
    expect(faults(live, wanted, { ...wanted, dnsPolicy: 'Default' })).toEqual([]);
  });

  test('finds other values, and what git dropped but the cluster kept', () => {
    const before = { image: 'a:2', env: [{ name: 'A' }], args: ['1', '2'], labels: { new: 'x' }, limits: { cpu: 2 } };
    expect(faults(before, { image: 'a:1', args: ['1'], limits: { cpu: 1 } }, before).sort()).toEqual([
      'args.1',
      'env.A',
      'image',
      'labels.new',
      'limits.cpu',
    ]);
  });
});

test('a value that is owned whole has one owner on every line, but an empty map gives no claim to what others put in it', () => {
  const managedFields = [
    { manager: 'first', fieldsV1: { 'f:args': {}, 'f:resources': {} } },
    { manager: 'second', fieldsV1: { 'f:resources': { 'f:cpu': {} } } },
  ];
  const live = { metadata: { managedFields }, args: ['a', 'b'], resources: { cpu: 1 } };
  const managers = (...path) => ownersOf(live, path).map(({ manager }) => manager);
  expect([managers('args', 1), managers('resources', 'cpu')]).toEqual([['first'], ['second']]);
});
