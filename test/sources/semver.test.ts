import fc from 'fast-check';
import { expect, test } from 'vitest';
import { highestIn, parseRange } from '../../src/sources/semver.js';
import { mustRun, tempDir, writeFiles } from '../support/index.js';

const number = fc.constantFrom('0', '0', '1', '2', '10');
const suffix = fc.constantFrom('', '', '', '-0', '-rc.1', '-rc.10', '-rc', '-alpha.b', '+build');
const version = fc.tuple(fc.constantFrom('', 'v'), fc.array(number, { minLength: 1, maxLength: 3 }), suffix);
const bound = fc.tuple(
  fc.constantFrom('', 'v'),
  fc.array(fc.oneof(number, number, fc.constantFrom('x', '*')), { minLength: 1, maxLength: 3 }),
  suffix,
);
const text = ([prefix, numbers, end]) => prefix + numbers.join('.') + end;
const operator = fc.constantFrom('', '=', '!=', '>', '<', '>=', '=>', '<=', '=<', '~', '~>', '^', '>= ');
const comparison = fc.tuple(operator, bound.map(text)).map((parts) => parts.join(''));
const range = fc.oneof(
  { weight: 3, arbitrary: comparison },
  fc.tuple(bound.map(text), bound.map(text)).map((ends) => ends.join(' - ')),
  fc.tuple(comparison, fc.constantFrom(', ', ',', ' ', ' || '), comparison).map((parts) => parts.join('')),
);

test("ranges admit the versions that Helm's own do", async () => {
  const versions = fc.sample(version.map(text), { numRuns: 60, seed: 1 });
  const ranges = fc.sample(range, { numRuns: 600, seed: 2 });
  const chart = writeFiles(tempDir(), {
    'Chart.yaml': 'apiVersion: v2\nname: oracle\nversion: 1.0.0\n',
    'values.yaml': { ranges, versions },
    'templates/a.yaml':
      'rows:\n{{ range $r := .Values.ranges }}- "={{ range $.Values.versions }}{{ semverCompare $r . | ternary 1 0 }}{{ end }}"\n{{ end }}',
  });
  const rows = [...(await mustRun('helm', ['template', chart])).matchAll(/"=(\d+)"/g)].map(([, row]) => row);
  const ours = ranges.map((each) => `${each}: ${versions.map(parseRange(each)).map(Number).join('')}`);
  expect(ours).toEqual(ranges.map((each, i) => `${each}: ${rows[i]}`));
});

test('the highest version is by number, and what is no range is refused', () => {
  expect(highestIn(['1.9.0', 'latest', 'v1.10.0', '1.11.0-rc.1', '2.0.0'], String, '^1', 'it')).toBe('v1.10.0');
  for (const bad of ['', 'latest', '>=', '1.2.3.4', '1.x ||', '>1 <']) expect(parseRange(bad), bad).toBeUndefined();
});
