// The buttons only hide what a person may not do. The server decides.
import { createContext, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { fits } from '../../../../model/wildcard.js';
import type { Row } from '../../wire.js';
import type { Parent } from '../parts.js';
import { SessionContext } from '../session.js';
import { ActionDialog, LABELS, type Wish } from './dialog.js';

const OpenContext = createContext<(wish: Wish) => void>(() => {});

/** The dialog lives here, since the button that opened it may go as soon as the action is done. */
export function WithActions({ children }: Parent): VNode {
  const [wish, open] = useState<Wish>();
  return (
    <OpenContext.Provider value={open}>
      {children}
      {wish && <ActionDialog wish={wish} onClose={() => open(undefined)} />}
    </OpenContext.Provider>
  );
}

export function ActionButton(wish: Wish): VNode | null {
  const [session, open] = [useContext(SessionContext), useContext(OpenContext)];
  const { action, app } = wish;
  const isOperator = session?.operates.some(
    ({ apps, clusters }) =>
      apps.some((each) => fits(each, app.name)) && clusters.some((each) => fits(each, app.cluster)),
  );
  if (!isOperator || !session?.actions.includes(action)) return null;
  return (
    <button type="button" class={action === 'approve' ? 'button primary' : 'button'} onClick={() => open(wish)}>
      {LABELS[action]}
    </button>
  );
}

export function AppActions({ app }: { app: Row }): VNode | null {
  const { state, held, delivered } = app;
  if (state === 'orphaned') return null;
  const isSuspended = held === 'suspended';
  return (
    <>
      {state === 'awaiting-approval' ? (
        <ActionButton action="approve" app={app} />
      ) : (
        !isSuspended && <ActionButton action="sync" app={app} />
      )}
      {!held && <ActionButton action="promote" app={app} />}
      {delivered && <ActionButton action="rollback" app={app} />}
      {!isSuspended && <ActionButton action="suspend" app={app} />}
      {held && <ActionButton action="resume" app={app} />}
    </>
  );
}

/** `from` is the app in the stage before. */
export function StageActions({ app, from }: { app: Row; from?: Row }): VNode {
  const isUnwell = ['failed', 'unhealthy', 'progressing'].includes(app.standing);
  return (
    <div class="buttons">
      {app.state === 'awaiting-approval' && <ActionButton action="approve" app={app} />}
      {isUnwell && app.delivered && !app.held && <ActionButton action="rollback" app={app} />}
      {app.held && <ActionButton action="resume" app={app} />}
      {app.state === 'synced' && !app.held && from?.health === 'healthy' && (
        <ActionButton action="promote" app={app} from={from} />
      )}
    </div>
  );
}
