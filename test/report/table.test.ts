import { stripVTControlCharacters } from 'node:util';
import { expect, it } from 'vitest';
import { table } from '../../src/report/table.js';
import { relativeTime } from '../../src/report/words.js';

it('lines up columns with or without colour, and keeps each row to one line', () => {
  const rows = [
    [{ text: 'shop', style: 'red' as const }, 'synced'],
    ['two\nlines', ''],
  ];
  const expected = 'APP         STATE\nshop        synced\ntwo\\nlines';
  expect(table(['app', 'state'], rows, false)).toBe(expected);
  expect(stripVTControlCharacters(table(['app', 'state'], rows, true))).toBe(expected);
});

it.each([
  [0, 'just now'],
  [-45, '45s ago'],
  [-300, '5m ago'],
  [-30 * 3600, '30h ago'],
  [-3 * 86_400, '3d ago'],
  [7199, 'in 2h'],
])('tells a time %d seconds from now as "%s"', (seconds, words) => {
  expect(relativeTime(new Date(1e12 + seconds * 1000).toISOString(), 1e12)).toBe(words);
});
