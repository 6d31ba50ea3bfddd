import { expect, test } from 'vitest';
import { compare, ours, realJinja2 } from './compare.js';
import { randomTemplates } from './templates.js';

test('random templates print what Jinja2 prints, and fail where it fails', async () => {
  const { differences, rendered } = await compare(randomTemplates(1500, 22));
  expect(differences.slice(0, 5)).toEqual([]);
  expect(rendered).toBeGreaterThan(1300);
});

test('of the filters of Jinja2, only random is missing', async () => {
  const { filters } = realJinja2([]);
  const results = await Promise.all(filters.map((name) => ours(`{{ name | ${name} }}`)));
  expect(filters.filter((_, i) => results[i].error?.includes('not supported'))).toEqual(['random']);
});
