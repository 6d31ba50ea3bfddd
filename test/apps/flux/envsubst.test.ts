import { execFileSync, spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { envsubst } from '../../../src/apps/flux/envsubst.js';

const VARS = { V: 'a/b.c/Déjà.tar.gz', UP: 'ABC', EMPTY: '', N: '2', DOT: '.' };
const ours = (text: string) => envsubst(text, (name) => VARS[name]);
const env = { PATH: process.env.PATH, ...VARS };

test('every form gives what flux envsubst gives', () => {
  const operations = [
    ...[
      '',
      '^',
      '^^',
      ',',
      ',,',
      ':2',
      ':2:3',
      ':${N}',
      ':99',
      ':1:99',
      ':x',
      '#*/',
      '##*/',
      '%.*',
      '%%.*',
      '#[a-c]?',
      '#z',
      '%${DOT}',
    ],
    ...[
      '/a/X',
      '//a/X',
      '//\\//-',
      '/#a/X',
      '/%gz/X',
      '/a/',
      '/#a/',
      '//${DOT}/$$',
      '=d',
      ':=d',
      ':-d',
      ':+d',
      ':?d',
      ':=',
      ':=${UP}-${N}',
      ':=a$$b',
    ],
  ];
  const forms = ['V', 'UP', 'EMPTY'].flatMap((name) => [
    `\${#${name}}`,
    ...operations.map((each) => `\${${name}${each}}`),
  ]);
  const text = `${[...forms, '$V $$V $${V} $$${UP} $$$$ a$ {x} \\${UP} ${NONE:=d} ${NONE:-{a}}'].join('\n')}\n`;
  expect(ours(text).split('\n')).toEqual(
    execFileSync('flux', ['envsubst', '--strict'], { input: text, env, encoding: 'utf8' }).split('\n'),
  );
});

test.each(['${}', '${V-d}', '${a.b}', '${V:=d', '${V/a}', '${NONE}'])('%s is refused, as by Flux', (text) => {
  expect(spawnSync('flux', ['envsubst', '--strict'], { input: `${text}\n`, env }).status).toBe(1);
  expect(() => ours(text)).toThrow();
});
