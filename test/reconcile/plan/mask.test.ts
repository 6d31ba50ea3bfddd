import { describe, expect, it } from 'vitest';
import { diffOf } from '../../../src/reconcile/plan/diff.js';
import { scrub } from '../../../src/reconcile/plan/mask.js';

const encoded = (text) => Buffer.from(text).toString('base64');
const secret = (rest, annotations) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'login', annotations },
  ...rest,
});
const changed = (diff) => diff.split('\n').filter((line) => /^[+-]/.test(line));

describe('a diff', () => {
  it('tells which keys of a Secret change, and no value', async () => {
    const diff = await diffOf(
      secret({ data: { same: 'AAAA', edited: 'BBBB', gone: 'CCCC' } }),
      secret({ data: { same: 'AAAA', edited: 'DDDD' } }),
    );
    expect(changed(diff).map((line) => line.replace(/['"]/g, ''))).toEqual([
      '-  edited: *** (before)',
      '-  gone: ***',
      '+  edited: *** (after)',
    ]);
    expect(diff).not.toMatch(/AAAA|BBBB|CCCC|DDDD/);
  });

  it("hides a misspelt field of a Secret, and other tools' copies of it", async () => {
    expect(
      await diffOf(undefined, secret({ stringdata: { pin: 'canary' } }, { 'example.com/copy': '{"pin":"canary"}' })),
    ).not.toContain('canary');
  });

  it('hides a secret value in another kind although its list item has moved', async () => {
    const pod = (env) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p' }, env });
    const diff = await diffOf(
      pod([{ name: 'KEY', value: 'canary' }]),
      pod([{ name: 'NEW' }, { name: 'KEY', value: 'other' }]),
      ['/env/1/value'],
    );
    expect(diff).toContain('NEW');
    expect(diff).not.toMatch(/canary|other/);
  });
});

describe("a server's message", () => {
  it('loses the values of the Secret in every spelling, and short ones only as words', () => {
    const resource = secret({ data: { token: encoded('canary "token"'), level: encoded('1') } });
    const message = `denied canary "token", ${JSON.stringify('canary "token"')}, ${resource.data.token}; level 1 in v1 at port 8010`;
    expect(scrub(message, [resource])).toBe('denied ***, "***", ***; level *** in v1 at port 8010');
  });
});
