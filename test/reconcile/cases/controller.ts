import { eventually } from '../../support/index.js';

/** Plays the Job controller. The server insists on all of these fields. */
export function finishJob(cluster, namespace, name, succeeded = true) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const [types, reason] = succeeded
    ? [['SuccessCriteriaMet', 'Complete'], 'CompletionsReached']
    : [['FailureTarget', 'Failed'], 'BackoffLimitExceeded'];
  const conditions = types.map((type) => ({ type, status: 'True', reason }));
  const counts = succeeded ? { succeeded: 1, completionTime: now } : { failed: 1 };
  return cluster.setStatus('Job', name, namespace, { startTime: now, conditions, ...counts });
}

/** Waits for an unfinished Job whose name starts so, checks what must hold meanwhile, and ends it. */
export async function runJob(t, prefix, { succeeds = true, meanwhile = async () => {} } = {}) {
  const isDue = ({ metadata, status }) => metadata.name.startsWith(prefix) && !status.conditions;
  const { metadata } = await eventually(async () => (await t.cluster.list('Job', t.ns)).find(isDue), {
    timeoutMs: 60_000,
  });
  await meanwhile();
  await finishJob(t.cluster, t.ns, metadata.name, succeeds);
  return metadata;
}

/** Starts a sync. `waiting(words)` resolves once it says that it waits for that; `outcome` when it ends. */
export function startSync(t, options = {}) {
  const details = [];
  let ended: string;
  const outcome = t.sync({
    ...options,
    onProgress: ({ phase, detail }) => phase === 'waiting' && details.push(detail),
  });
  outcome.then((result) => {
    ended = JSON.stringify(result.apps);
  }, String);
  async function waiting(words) {
    await eventually(() => ended || details.some((detail) => detail?.includes(words)));
    if (ended) throw new Error(`it ended without waiting for ${words}: ${ended}`);
  }
  return { outcome, waiting };
}
