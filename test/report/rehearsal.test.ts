import { expect, it } from 'vitest';
import { codeQualityReport, githubAnnotations } from '../../src/report/annotations.js';
import { markdownReport } from '../../src/report/markdown.js';
import { textReport } from '../../src/report/text.js';
import { appOutcome } from '../../src/sync/outcome.js';

const CLUSTERS = ['eu', 'us'];
const onEach = (finding) => CLUSTERS.map((cluster) => ({ ...finding, app: 'shop', cluster }));

function outcome(errors) {
  const rehearsal = {
    ...{ verdict: errors.length > 0 ? 'fails' : 'passes', base: 'a'.repeat(40), head: 'b'.repeat(40) },
    kubernetesVersions: ['1.34'],
    baseFaults: onEach({ code: 'rejected', message: 'Service shop/old: bad port', source: 'old.yaml:3' }),
    unjudged: onEach({ code: 'no-crd', message: 'Certificate shop/site: no CRD' }),
  };
  const apps = CLUSTERS.map((cluster) => appOutcome({ name: 'shop', cluster, integration: 'manifests' }, { errors }));
  return { version: 1, dryRun: true, ok: errors.length === 0, rehearsal, errors: [], apps };
}

it('the verdict comes first, and a pass says that something was not judged', () => {
  const text = textReport(outcome([]), { offline: true, colour: false });
  expect(text.split('\n').slice(0, 5)).toEqual([
    'Rehearsal: the sync would pass, as far as it was judged.',
    'From aaaaaaa to bbbbbbb, on Kubernetes 1.34: 1 fault that the base has too and 1 thing not judged.',
    '',
    'not judged: shop on eu and us: Certificate shop/site: no CRD',
    'in the base too: shop on eu and us: old.yaml:3: Service shop/old: bad port',
  ]);
  const markdown = markdownReport(outcome([{ code: 'rejected', message: 'no' }]), { offline: true });
  expect(markdown.match(/^#+ .*/gm)).toEqual([
    '### trueup: the sync would fail',
    '#### Errors',
    '#### Not judged',
    '#### Faults that the base has too',
  ]);
});

it('an annotation is one line whatever git holds, on the changed line, and once for all clusters', () => {
  const error = { code: 'rejected', message: '100%\n::warning::x', source: 'base.yaml', changedAt: 'a,b::c.yaml:7' };
  expect(githubAnnotations(outcome([error]))).toEqual([
    '::error file=a%2Cb%3A%3Ac.yaml,line=7,title=shop on eu and us::base.yaml: 100%25%0A::warning::x',
  ]);
  expect(codeQualityReport(outcome([error]))).toMatchObject([
    { check_name: 'rejected', severity: 'blocker', location: { path: 'a,b::c.yaml', lines: { begin: 7 } } },
  ]);
});
