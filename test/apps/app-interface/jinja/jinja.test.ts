import { describe, expect, test } from 'vitest';
import { renderTemplate } from '../../../../src/apps/app-interface/jinja/index.js';
import { fromJson } from '../../../../src/apps/app-interface/jinja/values.js';
import recorded from './jinja2.json';

const STORE = { 'db/prod password': 'hunter2-value' };

function run(text, { variables = recorded.variables, dialect = 'jinja2' } = {}) {
  const secret = (path, key) => STORE[`${path} ${key}`];
  return renderTemplate({ text, file: 't.j2', dialect, variables: fromJson(variables), secret });
}

async function render(text, options = {}) {
  return (await run(text, options)).pieces.map(({ value }) => value).join('');
}

describe('a template prints what Jinja2 prints', () => {
  test.each(recorded.cases)('%s', async (template, expected) => {
    expect(await render(template)).toBe(expected);
  });
});

test('an extra-curly template leaves ordinary braces alone', async () => {
  const text = '{{ $value }} {% x %} {{{ name }}}{{# gone #}}{{% for p in ports -%}} {{{ {"p": p}.p }}}{{% endfor %}}';
  expect(await render(text, { dialect: 'extracurlyjinja2' })).toBe('{{ $value }} {% x %} web80443');
});

describe("qontract-reconcile's additions work", () => {
  test.each([
    [`{{ ('{"a": 9007199254740993}' | json_to_dict).a }} {{ (env | json_to_dict).b }}`, '9007199254740993 two'],
    ["{{ ('a: [1, {b: c}]' | yaml_to_dict).a[1].b }}", 'c'],
    [
      "{{ 'a b/é' | urlescape }} {{ urlescape('a/b', '') }} {{ 'a%20%C3%A9%' | urlunescape }}",
      'a%20b/%C3%A9 a%2Fb a é%',
    ],
    ["{{ flatten_dict({'a': {'b': 1, 'c': none}, 'd': true}) }}", "{'a.b': '1', 'd': 'True'}"],
    ["{{ ports | map('str_format', 'p%s') | join }}", 'p80p443'],
    ["{{ hash_list(['b', 'a']) == hash_list(['a', 'b']) }}", 'True'],
    ["{{ hash_list({'k': 1}.items()) == hash_list([('k', 1) | string]) }}", 'True'],
    ['{% b64encode %}\n  a: {{ n }}\n    b\n{% endb64encode %}', btoa('\na: 3\n  b\n')],
    ["{{ vault('db/prod', 'password', 2) }} {{ vault('db/x', 'k', allow_not_found=True) }}", 'hunter2-value None'],
    [`{{ vault("db/{{ 'pr' ~ 'od' }}", 'password') }}`, 'hunter2-value'],
  ])('%s', async (template, expected) => {
    expect(await render(template)).toBe(expected);
  });
});

describe('a fault is reported with its line', () => {
  test.each([
    ['{{ missing }}', '"missing" is undefined'],
    ['{% if missing %}{% endif %}', '"missing" is undefined'],
    ['{{ env.z }}', "a dict has no 'z'"],
    ['{{ env.z.y | default(1) }}', "a dict has no 'z'"],
    ['{{ name | tojsn }}', 'the filter "tojsn" is not supported (did you mean "tojson"?)'],
    ["{{ github('a', 'b', 'c') }}", 'github() is not supported'],
    ['{{ sloth_alerts() }}', 'the function "sloth_alerts" is not supported'],
    ["{{ vault('db/prod', 'user') }}", 'the secret store has no "user" at "db/prod"'],
    ["{% raise_error 'no ' ~ name %}", 'no web'],
    ['{{ name | indent(wdth=2) }}', 'the argument "wdth" is unknown'],
    ['{{ hash_list([name, ports]) }}', 'hash_list() takes a flat list, but an item is a list'],
    ['{{ hash_list([env]) }}', 'hash_list() takes a flat list, but an item is a dict'],
    ['{{ name + 1 }}', 'cannot use "+" on a string and an integer'],
    ['{{ 1 / 0 }}', 'division by zero'],
    ['{% if on %}\n\n', '"endif" is missing'],
    ['{% endfor %}', '"endfor" is out of place'],
    ['{{ name', '"}}" is missing'],
    ['{{ $value }}', 'unexpected character "$"'],
  ])('%s', async (template, message) => {
    await expect(render(`a\n{# \n #}${template}`)).rejects.toMatchObject({
      code: 'template',
      source: 't.j2:3',
      message: expect.stringContaining(message),
    });
  });
});

describe('a template reaches nothing but its variables', () => {
  test.each(['include "x"', 'import "x" as y', 'from "x" import y', 'extends "x"'])('%s is refused', async (tag) => {
    await expect(render(`{% ${tag} %}`)).rejects.toThrow('cannot read other files');
  });

  test.each(['process', 'globalThis', 'require', 'constructor', '__proto__', 'self'])(
    '%s is undefined',
    async (name) => {
      expect(await render(`{{ ${name} is defined }}`)).toBe('False');
    },
  );

  test.each(['name', 'n', 'ports', 'env', 'range', 'vault', 'name.upper'])(
    '%s has no hidden members',
    async (subject) => {
      const members = "['constructor', '__proto__', 'prototype', 'length', 'call', 'toString']";
      const template = `{{ ${subject}.constructor is defined }}{% for m in ${members} if ${subject}[m] is defined %}{{ m }}{% endfor %}`;
      expect(await render(template)).toBe('False');
    },
  );

  test('"__proto__" is a key like any other', async () => {
    expect(await render("{% set _ = env.update({'__proto__': {'x': 1}}) %}{{ env.__proto__.x }}")).toBe('1');
    expect({}.x).toBeUndefined();
  });
});

describe('a template cannot run for ever or fill the memory', () => {
  const doubling = (start, step) =>
    `{% set ns = namespace(v=${start}) %}{% for i in range(99) %}{% set ns.v = ${step} %}{% endfor %}{{ ns.v }}`;
  test.each([
    ['nested loops', '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'],
    ['a huge range', '{{ range(10 ** 9) | length }}'],
    ['endless recursion', '{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}'],
    ['a doubling string', doubling("'x'", 'ns.v ~ ns.v')],
    ['a doubling list', doubling('[]', '[ns.v, ns.v]')],
    ['a squaring number', doubling('3', 'ns.v * ns.v')],
    ['a list that holds itself', '{% set _ = ports.append(ports) %}{{ ports }}'],
    ['a repeated string', "{{ 'x' * 10 ** 9 }}"],
    ['a repeated list', '{{ [1] * 10 ** 9 }}'],
    ['a huge power', '{{ 9 ** (9 ** 9) }}'],
    ['a wide format', "{{ '%999999999s' % name }}"],
    ['a wide indent', '{{ text | indent(10 ** 9) }}{{ env | tojson(10 ** 9) }}'],
    ['a wide centre', '{{ name | center(10 ** 9) }}'],
    ['many slices', '{{ ports | slice(10 ** 9) }}'],
    ['a filled batch', '{{ ports | batch(10 ** 9, 0) }}'],
    ['a long word to wrap', "{{ ('x' * 999999) | wordwrap(1) }}"],
    ['a long separator', "{{ range(9999) | join('x' * 99999) }}"],
    ['a long replacement', "{{ ('x' * 99999).replace('x', 'y' * 99999) }}"],
    ['endless output', "{% for i in range(99999) %}{{ 'x' * 999 }}{% endfor %}"],
    ['deep brackets', `{{ ${'('.repeat(5000)}1${')'.repeat(5000)} }}`],
  ])('%s', async (_, template) => {
    await expect(render(template)).rejects.toThrow(/too (much|large|deeply)|at most/);
  });
});

describe('secrets are followed', () => {
  const secret = "vault('db/prod', 'password')";
  test.each([
    [`{{ ${secret} | reverse }}`],
    [`{% set s = ${secret} %}{% set t = [s[:3]] %}{{ t[0] | upper }}`],
    [`{% b64encode %}x{{ ${secret} }}{% endb64encode %}`],
    [`{% set s %}{{ ${secret} }}{% endset %}{{ s | length }}`],
    [`{% macro m(v) %}[{{ v }}]{% endmacro %}{{ m(${secret}) }}`],
    [`{% macro m() %}{{ ${secret} }}{% endmacro %}{% filter upper %}{{ m() }}{% endfilter %}`],
  ])('through %s', async (template) => {
    const { pieces, secretAffectsAll } = await run(`{{ name }}:${template}:{{ n }}`);
    expect(pieces.filter((piece) => !piece.secret).map(({ value }) => value)).toEqual(['web:', ':3']);
    expect(secretAffectsAll).toBe(false);
  });

  test.each([
    [`{% if ${secret}[0] == 'h' %}h{% endif %}`],
    [`{% for c in ${secret} %}{{ c }}{% endfor %}`],
    [`{% set _ = ports.append(${secret}) %}{{ ports }}`],
    [`{% set ns = namespace() %}{% set ns.v = ${secret} %}{{ ns.v }}`],
    [`{% set held = [ports, ${secret}] %}{% set _ = held[0].append(held[1]) %}{{ ports }}`],
  ])('into everything with %s', async (template) => {
    expect((await run(template)).secretAffectsAll).toBe(true);
  });

  test.each([
    [`{% raise_error ${secret} | reverse %}`],
    [`{{ env[${secret} | upper] }}`],
    [`{% set missing = env[${secret} | upper] %}{% for x in missing %}{% endfor %}`],
    [`{% set a, b = env[${secret} | upper] %}`],
    [`{% filter map(${secret} | upper) %}x{% endfilter %}`],
    [`{{ vault(${secret} | upper, 'k') }}`],
  ])('and kept out of the error of %s', async (template) => {
    await expect(render(template)).rejects.toThrow('the details are withheld');
  });
});
