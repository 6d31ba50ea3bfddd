import fc from 'fast-check';
import { expect, it } from 'vitest';
import { registerSecret } from '../../src/log/secrets.js';
import { jsonReport } from '../../src/report/json.js';
import { app, change, plan } from './outcomes.js';

it('reads back as the value that it was given, whatever the text', () => {
  const documents = fc.dictionary(fc.string(), fc.jsonValue({ stringUnit: 'binary' }));
  const property = fc.property(documents, fc.boolean(), (document, compact) => {
    expect(JSON.stringify(JSON.parse(jsonReport(document, { compact })))).toBe(JSON.stringify(document));
  });
  fc.assert(property, { seed: 1 });
});

it('writes int64 exactly, and escapes what a terminal would obey', () => {
  expect(jsonReport({ n: 9007199254740993n, s: '\u009b\u202e', gone: undefined }, { compact: true })).toBe(
    '{"n":9007199254740993,"s":"\\u009b\\u202e"}',
  );
});

it('redacts free text and not identities, even when a secret looks like JSON', () => {
  registerSecret('checkout');
  registerSecret('"ok": true');
  const outcome = plan(
    app({ name: 'checkout', changes: [change({ name: 'checkout', diff: '+a: checkout', notes: ['checkout'] })] }),
  );
  expect(JSON.parse(jsonReport(outcome))).toMatchObject({
    ok: true,
    apps: [{ name: 'checkout', changes: [{ name: 'checkout', diff: '+a: ***', notes: ['***'] }] }],
  });
});
