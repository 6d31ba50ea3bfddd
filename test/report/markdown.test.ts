import { describe, expect, it } from 'vitest';
import { registerSecret } from '../../src/log/secrets.js';
import { markdownReport } from '../../src/report/markdown.js';
import { app, change, many, plan, realRun } from './outcomes.js';

const GITHUB_LIMIT = 65_536;

const longDiff = many(2000, (i) => `+line ${i}: ünïcödé`).join('\n');
const deletes = (amount) => many(amount, (i) => change({ action: 'delete', kind: 'ConfigMap', name: `gone-${i}-x` }));
const summaries = (markdown) =>
  [...markdown.matchAll(/<summary>(.*?) <code>\S+ (\S+)</g)].map(([, verb, name]) => `${verb} ${name}`);

/** What is left when fences and code spans are taken out, by CommonMark's rules. */
const outsideCode = (markdown) =>
  markdown
    .replace(/^(`{3,})\w*\n[\s\S]*?^ {0,3}\1`* *$/gm, '')
    .replace(/<code>[^<\n]*<\/code>/g, '')
    .replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');

it('gives a table, then lists and folded diffs with deletes, replaces and unjudged changes on top', () => {
  const changes = [
    change({ name: 'plain' }),
    change({ name: 'unjudged', action: 'create', verified: 'none' }),
    change({ name: 'replaced', action: 'replace' }),
    change({ name: 'deleted', action: 'delete' }),
  ];
  const markdown = markdownReport(plan(app({ changes, unchanged: 7 }), app({ name: 'quiet' })));
  expect(markdown).toContain(`| App | Cluster | Commit | State | Create | Update | Replace | Delete | Unchanged |
| --- | --- | --- | --- | --: | --: | --: | --: | --: |
| \`shop\` | \`prod\` | \`1a2b3c4\` | out of sync | 1 | 1 | 1 | 1 | 7 |

#### Deletes`);
  expect(markdown.match(/^#### \w+/gm)).toEqual(['#### Deletes', '#### Replaces', '#### Not', '#### Changes']);
  expect(summaries(markdown)).toEqual([
    'Would delete shop/deleted',
    'Would replace shop/replaced',
    'Would create shop/unjudged',
    'Would update shop/plain',
  ]);
  expect(markdown).toContain('```diff\n@@ -7,2 +7,2 @@\n spec:\n-  replicas: 2\n+  replicas: 3\n```');
});

it('shows one row and one diff for twelve clusters', () => {
  const markdown = markdownReport(plan(...many(12, (i) => app({ cluster: `c${i}`, changes: [change()] }))));
  expect(markdown.match(/^\| `shop`/gm)).toHaveLength(1);
  expect(summaries(markdown)).toHaveLength(1);
});

it('says of a real run which deletes did not happen', () => {
  const markdown = markdownReport(
    realRun(app({ state: 'failed', changes: [change({ action: 'delete', applied: false })] })),
  );
  expect(markdown).toContain('### trueup sync: failed');
  expect(markdown).toContain('- Did not delete in `shop` on `prod`:\n  - `Deployment shop/web`');
});

describe("to fit GitHub's limit", () => {
  it('shortens long diffs and leaves short ones whole', () => {
    const changes = [...many(20, (i) => change({ name: `big-${i}`, diff: longDiff })), change()];
    const markdown = markdownReport(plan(app({ changes })));
    expect(Buffer.byteLength(markdown)).toBeLessThan(GITHUB_LIMIT);
    expect(Buffer.byteLength(markdown)).toBeGreaterThan(GITHUB_LIMIT * 0.9);
    expect(summaries(markdown)).toHaveLength(21);
    expect(markdown.match(/more lines not shown/g)).toHaveLength(20);
    expect(markdown).toContain('+  replicas: 3\n```');
  });

  it.each([300, 3000])('names every one of %d deletes, whatever else crowds the page', (amount) => {
    const problems = (i) => [{ code: 'invalid', message: `${i}${'é'.repeat(1200)}` }];
    const crowd = many(400, (i) =>
      app({
        name: `app-${i}`,
        errors: problems(i),
        warnings: problems(i),
        changes: [change({ action: 'replace', verified: 'none' })],
      }),
    );
    const markdown = markdownReport(plan(...crowd, app({ changes: deletes(amount) })));
    expect(Buffer.byteLength(markdown)).toBeLessThan(GITHUB_LIMIT);
    expect(new Set(markdown.match(/gone-\d+-x/g)).size).toBe(amount);
    expect(markdown).toMatch(/more diffs did not fit/);
  });

  it('goes over the limit sooner than drop a delete', () => {
    expect(new Set(markdownReport(plan(app({ changes: deletes(8000) }))).match(/gone-\d+-x/g)).size).toBe(8000);
  });
});

it.each([
  '```\n ````\nLOOSE',
  '` LOOSE `` LOOSE',
  '</code></summary></details>LOOSE',
  'a | LOOSE \\| LOOSE',
  '\n\n# LOOSE @all',
  '\r/LOOSE',
])('keeps %j inside its fence, span or cell', (odd) => {
  const problem = { code: 'invalid', message: odd, source: odd };
  const changes = [change({ action: 'delete', name: odd, source: odd, diff: odd, notes: [odd], driftedBy: [odd] })];
  const markdown = markdownReport(
    plan(
      app({
        name: odd,
        cluster: odd,
        revision: odd,
        reason: `${odd}.`,
        changes,
        errors: [problem],
        warnings: [problem],
      }),
    ),
  );
  expect(outsideCode(markdown)).not.toContain('LOOSE');
  const cells = markdown.match(/^\|.*/gm)?.map((row) => row.split(/(?<!\\)\|/).length);
  expect(cells).toEqual([8, 8, 8]);
});

it('redacts a secret before it shortens the text that holds it', () => {
  registerSecret('hunter2-hunter2');
  const errors = [{ code: 'invalid', message: `${'x'.repeat(990)}hunter2-hunter2` }];
  expect(markdownReport(plan(app({ errors, changes: [change({ diff: '+a: hunter2-hunter2' })] })))).not.toContain(
    'hunter2',
  );
});
