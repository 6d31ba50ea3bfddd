// Suspends or resumes one app on one cluster, exactly as a dry run showed it.
import type { AppRef } from '../model/app.js';
import type { Session } from '../sync/session.js';
import type { Actor } from './context.js';
import { effectsOf } from './edit/plan.js';
import type { HoldTerms } from './holds.js';
import { planMoved, planToken, readStanding } from './plan-token.js';
import { type HoldReport, type HoldRequest, resume, suspend } from './suspend.js';

interface PlannedHoldRequest extends HoldTerms {
  action: 'suspend' | 'resume';
  app: AppRef;
  /** The `token` of a dry run. Absent: this is the dry run. */
  plan?: string;
  signal?: AbortSignal;
}

export async function changeHoldAsPlanned(
  session: Session,
  actor: Actor,
  { action, app, plan, reason, forMs, signal }: PlannedHoldRequest,
): Promise<HoldReport & { token: string }> {
  const act = action === 'suspend' ? suspend : resume;
  const request: HoldRequest & HoldTerms = {
    app: app.name,
    clusters: [app.cluster],
    dryRun: true,
    reason,
    forMs,
    signal,
  };
  const seen = await readStanding(session, app);
  const preview = await act(session, actor, request);
  const token = planToken(action, app, reason, forMs, seen, preview.previews?.map(effectsOf));
  if (plan === undefined) return { ...preview, token };
  if (plan !== token) throw planMoved();
  if (preview.errors.length > 0) return { ...preview, token };
  return { ...(await act(session, actor, { ...request, dryRun: false, seen })), token };
}
