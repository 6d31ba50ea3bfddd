// What `diff --rehearse` adds to a report.
import { groupBy } from '../model/memo.js';
import type { Outcome } from '../model/outcome.js';
import type { Finding, Rehearsal } from '../model/rehearsal.js';
import { safeName } from './safe.js';
import { count, series, shortCommit } from './words.js';

/** A finding, and the clusters on which its app has it. */
interface SharedFinding {
  finding: Finding;
  clusters: string[];
}

const VERDICTS: Record<Rehearsal['verdict'], string> = {
  passes: 'the sync would pass',
  fails: 'the sync would fail',
  unchanged: 'nothing renders differently',
};

export function sharedFindings(findings: Finding[]): SharedFinding[] {
  const groups = groupBy(findings, ({ app, message, source }) => JSON.stringify([app, message, source]));
  return [...groups.values()].flatMap((group) => {
    const clusters = [...new Set(group.flatMap(({ cluster }) => cluster ?? []))];
    return group.slice(0, 1).map((finding) => ({ finding, clusters }));
  });
}

/** A pass that left something unjudged never reads like a clean one. */
export function verdictWords({ verdict, unjudged }: Rehearsal): string {
  return `${VERDICTS[verdict]}${verdict !== 'fails' && unjudged.length > 0 ? ', as far as it was judged' : ''}`;
}

/** The sentences under the verdict. */
export function verdictDetails({ apps, errors }: Outcome, rehearsal: Rehearsal): string {
  const { base, head, worktree, kubernetesVersions, baseFaults, unjudged } = rehearsal;
  const distinct = (findings: Finding[]): number => sharedFindings(findings).length;
  const all = [...errors, ...apps.flatMap((app) => app.errors.map((error) => ({ ...error, app: app.name })))];
  const step = `From ${safeName(shortCommit(base))} to ${worktree ? 'the working tree' : safeName(shortCommit(head))}`;
  const where = kubernetesVersions.length > 0 ? `on Kubernetes ${series(kubernetesVersions)}` : 'with no server';
  const amounts = [
    all.length > 0 && count(distinct(all), 'error'),
    baseFaults.length > 0 && `${count(distinct(baseFaults), 'fault')} that the base has too`,
    unjudged.length > 0 && `${count(distinct(unjudged), 'thing')} not judged`,
  ].filter((each) => each !== false);
  return `${step}, ${where}${amounts.length > 0 ? `: ${series(amounts)}` : ''}.`;
}
