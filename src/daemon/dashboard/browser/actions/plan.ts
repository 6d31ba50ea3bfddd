import { useEffect, useRef, useState } from 'preact/hooks';
import type { ActionName } from '../../../../config/daemon-sign-in.js';
import { messageOf } from '../../../../model/problem.js';
import type { ActionFailure, ActionReport } from '../../../actions/wire.js';
import { leave, post } from '../session.js';

const TYPING_MS = 400;

/** A plan, or what became of it. */
export interface Answer {
  report?: ActionReport;
  error?: string;
  /** The plan that was confirmed no longer held, and `report` is the new one. */
  moved?: boolean;
  /** Nothing says whether the action was done. */
  unknown?: boolean;
}

async function ask(path: string, body: object): Promise<Answer> {
  try {
    const response = await post(`api/v1/actions/${path}`, body);
    if (response.status === 401) leave();
    // Without JSON it may be a proxy's answer, and the daemon may have gone on.
    if (!response.headers.get('content-type')?.startsWith('application/json')) {
      const error = response.status < 500 ? (await response.text()).trim() : `The answer was HTTP ${response.status}.`;
      return { error, unknown: response.status >= 500 };
    }
    const document: ActionReport | ActionFailure = await response.json();
    if (!('error' in document)) return { report: document };
    const { error, current } = document;
    return current ? { report: current, moved: true } : { error: error.message, unknown: response.status === 500 };
  } catch (error) {
    return { error: messageOf(error), unknown: true };
  }
}

export interface Planning {
  phase: 'waiting' | 'planning' | 'planned' | 'running' | 'ended';
  answer?: Answer;
  /** Does the plan that is on show, once however often it is called. */
  confirm(): void;
  planAgain(): void;
}

/** Plans again whenever the body changes, one request at a time. Without a body it waits for one. */
export function usePlan(action: ActionName, body: object | undefined): Planning {
  const wanted = body && JSON.stringify(body);
  const [state, setState] = useState<{ phase: Planning['phase']; of?: string; answer?: Answer }>({ phase: 'waiting' });
  const isSent = useRef(false);
  const isOutdated = ['waiting', 'planned'].includes(state.phase) && state.of !== wanted;

  useEffect(() => {
    if (!isOutdated || !body) return undefined;
    const plan = async (): Promise<void> => {
      setState({ phase: 'planning', of: wanted });
      setState({ phase: 'planned', of: wanted, answer: { ...(await ask(`${action}/plan`, body)), unknown: false } });
    };
    const timer = setTimeout(plan, state.of || action === 'promote' ? TYPING_MS : 0);
    return () => clearTimeout(timer);
  }, [isOutdated, wanted]);

  async function confirm(): Promise<void> {
    const plan = state.answer?.report?.plan;
    if (isSent.current || isOutdated || !plan) return;
    isSent.current = true;
    setState({ ...state, phase: 'running' });
    const answer = await ask(action, { ...body, plan });
    setState({ phase: answer.moved ? 'planned' : 'ended', of: wanted, answer });
    isSent.current = false;
  }

  const shown = isOutdated ? ({ phase: body ? 'planning' : 'waiting' } as const) : state;
  return { ...shown, confirm, planAgain: () => setState({ phase: 'waiting' }) };
}
