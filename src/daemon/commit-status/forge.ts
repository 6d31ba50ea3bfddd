import type { CommitStatusSettings } from '../../config/daemon-reports.js';
import { VERSION } from '../../model/version.js';
import { httpFetch } from '../../net/http.js';
import { readSecret } from '../secret-file.js';
import type { Verdict } from './verdict.js';

export interface Status extends Verdict {
  commit: string;
  /** Its name among the commit's other statuses. */
  context: string;
  link?: string;
}

/** Why a status was not taken. */
export interface Rejection {
  message: string;
  /** Sending the same again cannot help. */
  final?: boolean;
  /** It is about this commit alone, so other statuses need not wait. */
  ownFault?: boolean;
  retryAfterMs?: number;
}

const TIMEOUT_MS = 10_000;

// GitHub's limit; GitLab's is 255.
const LONGEST_DESCRIPTION = 140;

const FORGES = {
  github: {
    path: (repository: string): string => `repos/${repository}`,
    headers: (token: string): Record<string, string> => ({
      authorization: `Bearer ${token}`,
      accept: 'application/vnd.github+json',
    }),
    contextKey: 'context',
    // It has no state for a commit that was overtaken, and that is neither success nor failure.
    states: { pending: 'pending', success: 'success', failure: 'failure', superseded: 'pending' },
    ownFaults: [404],
  },
  gitlab: {
    path: (repository: string): string => `projects/${encodeURIComponent(repository)}`,
    headers: (token: string): Record<string, string> => ({ 'private-token': token }),
    contextKey: 'name',
    states: { pending: 'pending', success: 'success', failure: 'failed', superseded: 'canceled' },
    // A protected branch, a commit that no branch holds any more, and another update of the same commit.
    ownFaults: [403, 404, 409],
  },
};

function waitOf(headers: Headers): number | undefined {
  if (headers.get('retry-after')) return Number(headers.get('retry-after')) * 1000 || undefined;
  if (headers.get('x-ratelimit-remaining') !== '0') return undefined;
  return Number(headers.get('x-ratelimit-reset')) * 1000 - Date.now() || undefined;
}

/** It follows no redirect, so the token goes to the configured host alone. */
export async function postStatus(target: CommitStatusSettings, status: Status): Promise<Rejection | undefined> {
  const forge = FORGES[target.provider];
  const { description } = status;
  const url = `${target.apiUrl.replace(/\/+$/, '')}/${forge.path(target.repository)}/statuses/${status.commit}`;
  const token = await readSecret(target.tokenFile);

  const response = await httpFetch(url, {
    method: 'POST',
    signal: AbortSignal.timeout(TIMEOUT_MS),
    headers: {
      ...forge.headers(token),
      'content-type': 'application/json',
      'user-agent': `trueup/${VERSION} (daemon)`,
    },
    body: JSON.stringify({
      state: forge.states[status.state],
      [forge.contextKey]: status.context,
      description:
        description.length > LONGEST_DESCRIPTION ? `${description.slice(0, LONGEST_DESCRIPTION - 3)}...` : description,
      target_url: status.link,
    }),
  });
  const { status: statusCode, headers } = response;
  const answer = await response.text();
  if (response.ok) return undefined;
  // GitLab refuses to go from pending to pending, which leaves the state as we want it. Its answer has no code, only text.
  if (status.state === 'pending' && statusCode === 400 && answer.includes('Cannot transition status')) return undefined;
  return {
    message: `HTTP ${statusCode}: ${answer}`,
    final: statusCode === 400 || statusCode === 422,
    ownFault: forge.ownFaults.includes(statusCode),
    retryAfterMs: waitOf(headers),
  };
}
