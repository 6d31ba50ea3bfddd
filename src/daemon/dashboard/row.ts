import type { AppOutcome } from '../../model/outcome.js';
import { safeLine } from '../../report/safe.js';
import { remarksOf } from '../../report/summary.js';
import { count } from '../../report/words.js';
import type { AppRecord } from '../store.js';
import type { Row } from './wire.js';

const LONGEST_REMARK = 200;

function remarkOf(app: AppOutcome): string {
  const { errors, changes, warnings } = app;
  const [remark] = remarksOf(app);
  const pending = changes.filter((change) => !change.applied);
  const drifted = pending.some((change) => change.cause === 'drift') ? ', with drift' : '';
  if (errors[0]) return errors[0].message;
  if (remark) return remark;
  if (pending.length) return `${count(pending.length, 'change')} pending${drifted}`;
  return warnings.length ? count(warnings.length, 'warning') : '';
}

export function rowOf({ outcome, phase }: AppRecord): Row {
  const { name, cluster, state, health, revision, lastSync } = outcome;
  // Redacted before it is cut, since half a secret would not be recognized.
  const remark = safeLine(remarkOf(outcome)).slice(0, LONGEST_REMARK);
  return { name, cluster, state, health, revision, lastSync, phase, remark };
}
