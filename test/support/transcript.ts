import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventuallyPasses } from './eventually.js';
import { ROOT } from './process.js';

/** Takes out what differs from run to run. Commits are numbered as they appear, so that the same one stays the same. */
function normalise(text: string, commits: Map<string, number>) {
  return text
    .replace(/-[b-df-hj-np-tv-z2-9]{8,10}-\w{5}\b/g, '-POD')
    .replace(/\bpod (\w+)-\w{5}:/g, 'pod $1-POD:')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')
    .replace(/\b\d+[smh] ago\b|just now/g, 'AGO')
    .replace(/\b(\d+[smh])+ left\b/g, 'LEFT')
    .replace(/\b([0-9a-f]{7})([0-9a-f]{5})?\b/g, (_, commit) => {
      if (!commits.has(commit)) commits.set(commit, commits.size + 1);
      return `#${commits.get(commit)}`;
    })
    .replace(/ +/g, ' ')
    .replace(/ $/gm, '')
    .trim();
}

/** The commands in a page's `console` blocks. Each `next` runs one, and compares its output with the page's. */
export function transcriptOf(page: string, site, heading?: string) {
  const whole = readFileSync(join(ROOT, page), 'utf8');
  const text = heading ? whole.split(/^## /m).find((section) => section.startsWith(`${heading}\n`)) : whole;
  const blocks = [...text.matchAll(/^```console\n(.*?)^```/gms)];
  const steps = blocks.flatMap(([, block]) => block.split(/^\$ trueup /m).slice(1));
  const shown = new Map();
  let seen = new Map();
  return {
    /**
     * With `again`, for a command that only reads, it is repeated until the cluster has got there.
     * A last line of `...` on the page stands for the rest of the output.
     */
    async next({ status = 0, again = false } = {}) {
      const [command, ...lines] = steps.shift().split('\n');
      const args = [...command.matchAll(/"(.*?)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
      const [expected, cut] = normalise(lines.join('\n'), shown).split(/^\.\.\.$/m);
      const check = async () => {
        const result = await site.run(args, { env: { GIT_AUTHOR_NAME: 'ops', GIT_AUTHOR_EMAIL: 'ops@example.com' } });
        const all = result.stdout.replaceAll(site.namespace, 'shop').split('\n');
        const output = all.slice(0, cut === undefined ? undefined : expected.trim().split('\n').length).join('\n');
        const commits = new Map(seen);
        expect(normalise(output, commits), `$ trueup ${command}\n${result.said}`).toBe(expected.trim());
        expect(result.status).toBe(status);
        seen = commits;
      };
      await (again ? eventuallyPasses(check, { intervalMs: 500 }) : check());
    },
    /** For what is no command's output, such as a notification. It names no commit. */
    shows(line: string) {
      const lines = text.split('\n').map((each) => normalise(each, new Map()));
      expect(lines, line).toContain(normalise(line.replaceAll(site.namespace, 'shop'), new Map()));
    },
    left: () => steps.length,
  };
}
