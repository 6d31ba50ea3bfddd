import { stripVTControlCharacters } from 'node:util';
import { describe, expect, it } from 'vitest';
import { registerSecret } from '../../src/log/secrets.js';
import { describeHold } from '../../src/reconcile/inventory/holds.js';
import { textReport } from '../../src/report/text.js';
import { app, change, many, plan, realRun } from './outcomes.js';

const text = (outcome, options = {}) => textReport(outcome, { colour: false, ...options });
const refusal = { code: 'invalid', message: 'spec.replicas: must be positive', source: 'apps/shop/web.yaml:7' };

describe('a plan', () => {
  it('shows each change with its file, cause, judge, notes and diff, and ends in a summary', () => {
    const changes = [
      change({ cause: 'drift', driftedBy: ['kubectl-edit'] }),
      change({ action: 'restart', name: 'worker', diff: '', verified: 'none', notes: ['Its Secret changed.'] }),
    ];
    expect(text(plan(app({ changes, unchanged: 1200 })))).toBe(`shop on prod at 1a2b3c4: out of sync

  ~ would update Deployment shop/web  apps/shop/web.yaml
      drift: changed on the cluster by kubectl-edit
      @@ -7,2 +7,2 @@
       spec:
      -  replicas: 2
      +  replicas: 3

  ~ would restart Deployment shop/worker  apps/shop/web.yaml
      not verified: the server could not judge it yet
      note: Its Secret changed.

Dry run: would update 1 and restart 1; 1,200 unchanged.
1 change could not be verified.`);
  });

  it('colours the diff, and says the same without colour', () => {
    const outcome = plan(app({ changes: [change()] }));
    const coloured = text(outcome, { colour: true });
    expect(coloured).toContain('\x1b[31m-  replicas: 2\x1b[0m');
    expect(coloured).toContain('\x1b[32m+  replicas: 3\x1b[0m');
    expect(stripVTControlCharacters(coloured)).toBe(text(outcome));
  });

  it('gives each error once, with its app, place and object, and promises nothing for an app that would fail', () => {
    const changes = [change({ error: refusal }), change({ name: 'worker' })];
    const report = text(plan(app({ state: 'failed', changes, errors: [refusal] })));
    expect(report.match(/^error: .*/gm)).toEqual([
      'error: shop on prod: apps/shop/web.yaml:7: Deployment shop/web: spec.replicas: must be positive',
    ]);
    expect(report).not.toContain('would update');
    expect(report).toContain('Dry run: nothing is ready to apply.');
  });

  it('says once that a cluster is down, however many apps it fails', () => {
    const errors = [{ code: 'unreachable', message: 'no answer' }];
    expect(text(plan(...many(2000, (i) => app({ name: `a${i}`, state: 'failed', errors })))).split('\n')).toEqual([
      'error: 2,000 apps (a0, a1, a2, ...) on prod: no answer',
      '',
      'Dry run: nothing is ready to apply.',
      '2,000 apps would fail.',
    ]);
  });

  it('tells of a hold once, though the reason repeats it', () => {
    const hold = {
      app: 'shop',
      revision: 'b'.repeat(40),
      by: 'ops',
      since: '2030-01-01T00:00:00Z',
      reason: 'incident',
    };
    const report = text(plan(app({ holds: [hold], reason: describeHold(hold) })));
    expect(report.match(/.*incident/g)).toEqual(['  the app is pinned to bbbbbbb by ops: incident']);
  });

  it('says nothing of state or judges when no cluster was asked', () => {
    expect(text(plan(app({ changes: [change({ verified: 'none' })] })), { offline: true })).not.toMatch(
      /verified|sync/,
    );
  });

  it('counts a thousand quiet apps in one line, and still shows one that is unhealthy', () => {
    const quiet = many(1000, (i) => app({ name: `app-${i}`, unchanged: 2 }));
    expect(text(plan(...quiet, app({ health: 'failed', reason: 'Job shop/seed failed' }))).split('\n')).toEqual([
      'shop on prod at 1a2b3c4: synced, unhealthy',
      '  Job shop/seed failed',
      '',
      '1,000 other apps in sync.',
      '',
      'Dry run: no changes; 2,000 unchanged.',
    ]);
  });
});

describe('a real run', () => {
  it('keeps the past tense for what reached the cluster', () => {
    const changes = [
      change({ action: 'create', name: 'a', applied: true }),
      change({ action: 'update', name: 'b', applied: false, error: refusal }),
      change({ action: 'delete', name: 'c', applied: false }),
      change({ action: 'replace', name: 'd' }),
    ];
    const report = text(realRun(app({ state: 'failed', changes, errors: [refusal] })), { interrupted: true });
    expect(report).toContain('+ created Deployment shop/a');
    expect(report).toContain('! failed to update Deployment shop/b');
    expect(report).toContain('. did not delete Deployment shop/c');
    expect(report).toContain('. did not replace Deployment shop/d');
    expect(report).toContain('Interrupted. Created 1.\n1 change failed. 2 changes not applied. 1 app failed.');
    expect(report).not.toMatch(/would|updated|deleted|replaced/i);
  });

  it('calls an adoption by the word of the annotate commands', () => {
    const adopted = (applied) => app({ changes: [change({ action: 'adopt', applied })] });
    expect(text(plan(adopted(undefined)), { annotating: true })).toMatch(
      /would annotate Deployment.*would annotate 1/s,
    );
    expect(text(realRun(adopted(true)), { annotating: true })).toMatch(/> annotated Deployment.*Annotated 1/s);
  });

  it('does not call a failure "no changes"', () => {
    expect(text(realRun(app({ state: 'failed', errors: [refusal] })))).toContain('Nothing was applied.\n1 app failed.');
  });
});

describe('an app on many clusters', () => {
  const fleet = (changesOn) => many(12, (i) => app({ cluster: `c${i}`, changes: changesOn(i) }));

  it('reads as one change where the diffs are the same, and counts all twelve', () => {
    const report = text(plan(...fleet(() => [change()])));
    expect(report.match(/\+ {2}replicas: 3/g)).toHaveLength(1);
    expect(report).toMatch(/^shop on 12 clusters \(c0, c1, .*c11\) at/);
    expect(report).toContain('would update 12.');
  });

  it('sets apart the cluster whose diff differs', () => {
    const report = text(
      plan(...fleet((i) => [i === 3 ? change({ diff: '-  replicas: 9\n+  replicas: 3' }) : change()])),
    );
    expect(report).toContain('Deployment shop/web on 11 clusters (c0, c1, c2, c4,');
    expect(report).toContain('Deployment shop/web on c3');
  });

  it('groups diffs that differ only in their unchanged lines, and says whose it shows', () => {
    const report = text(plan(...fleet((i) => [change({ diff: `@@ -${i} +${i} @@\n region: r${i}\n-a\n+b` })])));
    expect(report.match(/would update Deployment/g)).toHaveLength(1);
    expect(report).toContain('the unchanged lines shown are those on c0');
  });

  it('never groups a change that was applied with one that was not', () => {
    const report = text(realRun(...fleet((i) => [change({ applied: i > 0 })])));
    expect(report).toContain('did not update Deployment shop/web on c0');
    expect(report).toContain('Updated 11.');
  });

  it('keeps both runs of a hook that runs twice on one cluster', () => {
    const hook = change({ action: 'hook', kind: 'Job' });
    expect(text(plan(...fleet(() => [hook, hook]))).match(/would run hook Job/g)).toHaveLength(2);
  });
});

describe('text from git or the cluster', () => {
  it('cannot drive the terminal or pass for a line of the report', () => {
    const odd = 'x\x1b[2J\r\u202e\nNo changes.';
    const problem = { code: 'invalid', message: odd, source: odd };
    const changes = [change({ name: odd, source: odd, diff: odd, notes: [odd], cause: 'drift', driftedBy: [odd] })];
    const holds = [{ by: odd, reason: odd, since: '' }];
    const report = text(
      plan(app({ name: odd, cluster: odd, reason: odd, holds, changes, errors: [problem], warnings: [problem] })),
    );
    for (const char of '\x1b\r\u202e') expect(report).not.toContain(char);
    expect(report).not.toMatch(/^No changes/m);
  });

  it('loses its secrets, while a name that equals one stays', () => {
    registerSecret('checkout');
    const problem = { code: 'invalid', message: 'bad value checkout' };
    const changes = [change({ name: 'checkout', diff: '+a: checkout', notes: ['was checkout'] })];
    const report = text(plan(app({ changes, reason: 'why: checkout', errors: [problem], warnings: [problem] })));
    expect(report.match(/\S*checkout/g)).toEqual(['shop/checkout']);
  });
});
