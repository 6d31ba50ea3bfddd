// Runs in a process with a small heap: builds each input, loads it, and prints what came of it.
import { HEAD, load } from './support.js';

const ten = (item) => `[${Array(10).fill(item)}]`;
const laughs = (seed) =>
  `a0: &a0 ${seed}\n${Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} ${ten(`*a${i}`)}\n`).join('')}`;
const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;

const INPUTS = {
  'a large file': () => Buffer.alloc(65 * 2 ** 20, '#'),
  'aliases of aliases': () => laughs('{}'),
  'aliases of long text': () => laughs('x'.repeat(1e5)),
  'aliases nested in aliases': () => `a: &a ${nested(150)}\nb: ${nested(150).replace('[]', '[*a]')}`,
  'deep brackets': () => `a: ${nested(1e6)}`,
  'deep JSON': () => nested(1e6),
  'deep lists': () => '- '.repeat(1e6),
  'many values': () => `a: [${'{},'.repeat(3e6)}]`,
  'many JSON values': () => `[${'{},'.repeat(3e6)}1]`,
  'many documents': () => '---\n{}\n'.repeat(1e6),
  'many tokens': () => `a: &a\n${'- b\n'.repeat(1e6)}`,
  'many mistakes': () => `a: [${'@, '.repeat(1.2e5)}]`,
  'many bad items': () => `apiVersion: v1\nkind: List\nitems: [${'1,'.repeat(1.5e6)}]`,
  'a long value': () => `${HEAD}v: "a${' '.repeat(3e6)}\\tb"\nw: a${' '.repeat(3e6)}b\nx: ${'0'.repeat(3e6)}z`,
  'deep but real': () => `${HEAD}v: ${nested(199)}\nw: &a ${nested(199)}`,
};

const results = {};
for (const [name, make] of Object.entries(INPUTS)) {
  const { resources, errors } = await load(make());
  results[name] = errors.at(-1)?.message ?? `${resources.length} loaded`;
}
console.log(JSON.stringify(results));
