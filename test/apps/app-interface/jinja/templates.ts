// Random templates from a typed grammar, so that most of them render.
import fc from 'fast-check';

export const VARIABLES = {
  name: 'web-api',
  n: 3,
  ports: [443, 80, 8080, 80],
  env: { b: 'two', A: 'One', c: '' },
  users: [
    { name: 'ann', team: 'Ops', age: 31 },
    { name: 'Bob', team: 'dev', age: 25 },
    { name: 'cy', team: 'ops', age: 25, admin: true },
  ],
  text: 'A well-known fox--it\'s "quick".\n\n  It  jumps over_the lazy-looking dog, supercalifragilistically, and then runs all the way back home again\n',
  html: '<p class="x">a &amp; b &copy;<!-- <c> --></p> (see www.example.com/a_(b)), <https://example.org:80?q>, me@example.com.',
};

/** `$s` stands for a string, `$i` an integer, `$f` a float, `$b` a boolean, `$L` and `$N` lists of strings and numbers, `$d` a dict, `$a` any, `$t` a template. */
const LEAVES = {
  k: ['0', '1', '2', '3', '5', '8', '13'],
  c: ["'-'", "' '", "'a'", "'e'", "'ab'", "'\\n'"],
  s: [
    'name',
    'text',
    'html',
    'env.b',
    "''",
    "' a b '",
    "'Ünï 😀 ß'",
    `"it's"`,
    "'12'",
    "'-3.5'",
    "' 0x1F'",
    "'1_000'",
    "'a\\r\\nb\\t'",
  ],
  i: ['n', '0', '1', '2', '7', '(-1)', '(-12)', '1500', '1048576', '9007199254740993'],
  f: ['0.0', '0.5', '2.5', '(-1.5)', '0.1', '2.675', '1e-7', '1e21', '1234.5678'],
  b: ['true', 'false', '(missing is defined)'],
  L: ['[]', "['b', 'A', 'a', 'C']", "('x', 'y')", "(users | map(attribute='name') | list)"],
  N: ['ports', '[]', '[1, 2.5, -3]', '(1, 1.0, true)'],
  d: ['env', '{}', 'users[2]', "{'k': [1, none], 'j': {'z': text}}"],
  a: ['none', 'users'],
  t: ['x', ' ', '\n', '  y\n ', '{# c #}', ' {#- c -#} ', '{% raw %} {{ z }} {% endraw %}'],
};

const lines = (text: string) => text.trim().split(/\s*\n\s*|\s+;\s+/);

const RULES = {
  s: lines(`
    $s | upper ; $s | lower ; $s | title ; $s | capitalize ; $s | trim ; $s | trim($c) ; $s | reverse ; $a | string
    $s | replace($c, $s) ; $s | replace($c, $c, $k) ; $s | indent ; $s | indent($k, $b, $b) ; $s | center($k + 9)
    $s | truncate($k + 3) ; $s | truncate($k + 3, $b, $c, $k) ; $s | wordwrap($k + 1) ; $s | wordwrap($k + 9, $b, $c, $b)
    $s | striptags ; $s | urlize ; $s | urlize($k, $b, '_blank') ; $s | urlencode ; $d | urlencode ; $d | xmlattr ; $a | pprint
    ($a | tojson) ~ '' ; ($a | tojson($k)) ~ '' ; ($s | e) ~ '' ; ($s | e | e) ~ '' ; ($s | e | forceescape) ~ '' ; ($s + ($s | tojson)) ~ ''
    $i | filesizeformat($b) ; $f | filesizeformat ; $L | join($c) ; $N | join ; users | join($c, attribute='age')
    $s | default($s, $b) ; missing | default($s) ; $s + $s ; $a ~ $a ; $c * $k ; $s[$k:] ; $s[:-$k] ; $s[::-2] ; $s if $b else $s
    '%s-%5s|%-4d' % ($a, $s, $i) ; '%.2f %05d %x %r' % ($f, $i, $i, $s) ; '%(b)s' % env ; '%s: %+d' | format($a, $i) ; '%.3s' % $s
    '{} {:>7} {:^6}'.format($a, $s, $i) ; '{0:.1f}{x:04d}'.format($f, x=$i) ; $c.join($L) ; ($s | attr('upper'))()
    $s.strip() ; $s.lstrip($c) ; $s.rstrip($c) ; $s.title() ; $s.capitalize() ; $s.zfill($k) ; $s.ljust($k, '.') ; $s.rjust($k)
    $s.center($k, '*') ; $s.replace($c, $c) ; $s.removeprefix($c) ; $s.removesuffix($c) ; env.get($c, $s)`),
  i: lines(`
    $i + $i ; $i - $i ; $i * $i ; $i // $i ; $i % $i ; $k ** 2 ; -$i ; $i | abs ; $s | int ; $s | int($i, 16) ; $f | int ; $b | int
    $s | length ; $L | count ; $d | length ; $s | wordcount ; $s.find($c) ; $s.count($c) ; $i | round ; $i | round(-1) ; users | sum('age', $i)`),
  f: lines(`
    $f + $i ; $f * $f ; $i / $i ; $f // $f ; $f % $f ; $f - $f ; -$f ; $f | abs ; $s | float ; $i | float ; $f | round ; $f | round($k)
    $f | round(-1) ; $f | round(1, 'floor') ; $f | round(0, 'ceil')`),
  b: lines(`
    $a == $a ; $i < $f ; $s <= $s ; $i < $i < $i ; $N > $N ; not $a ; $c in $s ; $s not in $L ; $c in $d ; $b and $b ; $b or $b
    $a is string ; $a is number ; $a is mapping ; $a is iterable ; $a is sequence ; $a is none ; $a is integer ; $a is float
    $a is boolean ; $a is callable ; $i is odd ; $i is even ; $i is divisibleby($i) ; $s is lower ; $s is upper ; $i is in($N)
    $s.startswith($c) ; $s.endswith(($c, $c)) ; $s.isdigit() ; $s.isalpha() ; $s.isalnum()`),
  L: lines(`
    [$s, $s] ; $s.split() ; $s.split($c, $k) ; $s.rsplit($c, 1) ; $s.split(none, 1) ; $s.splitlines($b) ; $s.partition($c) ; $c | list
    $L | sort ; $L | sort($b, $b) ; $L | unique($b) | list ; $L | reverse | list ; $L | map('upper') | list ; $L | select | list
    $L | reject('eq', $s) | list ; $L[$k:] ; $L * 2 ; $L + $L ; $d | list ; $d.keys() | list
    users | selectattr('age', 'gt', $i) | map(attribute='team') | list ; users | groupby('team') | map(attribute='grouper') | list`),
  N: lines(`
    [$i, $f] ; range($k) | list ; range($k, -3, -2) | list ; $N | sort(reverse=$b) ; $N | unique | list ; $N | select('odd') | list
    $N[::2] ; $N + $N ; $L | map('length') | list`),
  d: lines(`{$s: $a, 'k': $a} ; dict(a=$a, b=$s) ; dict($d, z=$i) ; dict($d | dictsort)`),
  a: lines(`
    $s ; $s ; $i ; $f ; $b ; $L ; $N ; $d ; [$a, $a] ; ($a,) ; $a or $a ; $a and $a ; $L | first | default(0) ; $N | last | default(0)
    $N | min | default(0) ; $L | max | default(0) ; $N | sum ; $L[$k] | default(none) ; $d | dictsort($b) ; env | dictsort(by='value')
    $d | items | list ; $L | batch($k + 1) | list ; $N | batch($k + 1, $a) | list ; $N | slice($k + 1) | list ; $L | slice($k + 1, $c) | list
    users | groupby('team', case_sensitive=$b) ; users | groupby('admin', $b) ; users | sort(attribute='age,name', reverse=$b)
    users | map(attribute='admin', default=$i) | list ; users | rejectattr('admin', 'defined') | list ; $d | attr('b') is defined`),
  t: [
    ...['{{ $a }}', '{{ $s }}', '{{ $s }}', '{{- $a -}}', '$t$t', '$t$t$t', '{{ $s if $b }}'],
    '{% if $a %}$t{% elif $b -%}$t{%- else %}$t{% endif %}',
    '{% for v in $L %}{{ loop.index }}{{ v }}$t{{ "," if not loop.last }}{% else %}$t{% endfor %}',
    '{%- for v in $N if v > $i %}{{ loop.revindex0 }}{{ loop.cycle($c, $c) }}{{ loop.previtem | default(v) }}{% endfor -%}',
    '{% for k, v in $d.items() %}{{ k }}={{ v }}{% set n = 9 %}{% endfor %}{{ n }}',
    "{% for team, all in users | groupby('team') %}{{ team }}{{ all | length }}{% endfor %}",
    '{% set n = $i %}$t{{ n }}',
    '{% set block | upper %}$t{% endset %}{{ block }}',
    '{% with n = $i, m = n %}{{ m }}$t{% endwith %}{{ n }}',
    '{% set ns = namespace(v=$i) %}{% for p in ports %}{% set ns.v = ns.v + p %}{% endfor %}{{ ns.v }}',
    '{% macro m(p, q=$s) %}{{ p }}{{ q }}{% endmacro %}{{ m($a) }}{{ m(q=$i, p=$c) }}',
    '{% filter indent(2) | trim %}$t{% endfilter %}',
  ],
};

export function randomTemplates(count: number, seed: number): string[] {
  return fc.sample(fc.noBias(fc.infiniteStream(fc.nat())), { numRuns: count, seed }).map((numbers) => {
    const pick = (choices) => choices[numbers.next().value % choices.length];
    function expand(type: string, depth: number) {
      if (!RULES[type] || depth === 0 || (depth < 3 && pick([true, false, false]))) return pick(LEAVES[type]);
      const text = pick(RULES[type]).replace(/\$(\w)/g, (_, inner) =>
        expand(inner, type === 'a' ? depth - pick([0, 1]) : depth - 1),
      );
      return type === 't' ? text : `(${text})`;
    }
    // Jinja2 fails on a variable that is first read inside a block and then set outside it. We give its value.
    return `{{ n }}${expand('t', 4)}`;
  });
}
