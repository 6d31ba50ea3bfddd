// The buttons only hide what a person may not do. The server decides.
import { createContext, type VNode } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { fits } from '../../../../model/wildcard.js';
import type { SessionInfo } from '../../../actions/wire.js';
import type { Row } from '../../wire.js';
import type { Parent } from '../parts.js';
import { ActionDialog, LABELS, type Wish } from './dialog.js';
import { leave, post, useSession } from './session.js';

const SignInContext = createContext<{ session?: SessionInfo; open(wish: Wish): void }>({ open() {} });

/** The dialog lives here, since the button that opened it may go as soon as the action is done. */
export function SignIn({ children }: Parent): VNode {
  const session = useSession();
  const [wish, open] = useState<Wish>();
  return (
    <SignInContext.Provider value={useMemo(() => ({ session, open }), [session])}>
      {children}
      {wish && <ActionDialog wish={wish} onClose={() => open(undefined)} />}
    </SignInContext.Provider>
  );
}

export function Account(): VNode | null {
  const { user, expiresAt } = useContext(SignInContext).session ?? {};
  const [hasFailed, setFailed] = useState(false);
  if (!user) return null;
  const signOut = async (): Promise<void> => {
    const response = await post('auth/sign-out', {}).catch(() => undefined);
    if (response?.ok) leave({ partly: !(await response.json()).everywhere });
    else setFailed(true);
  };
  return (
    <span class="account">
      <span title={user.email}>{user.name}</span>
      {expiresAt && (
        <button type="button" class={hasFailed ? 'button danger' : 'button'} onClick={signOut}>
          {hasFailed ? 'Not signed out: try again' : 'Sign out'}
        </button>
      )}
    </span>
  );
}

function ActionButton(wish: Wish): VNode | null {
  const { session, open } = useContext(SignInContext);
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
  const { state, held, awaitsApproval, delivered } = app;
  if (state === 'orphaned') return null;
  const isSuspended = held === 'suspended';
  return (
    <>
      {awaitsApproval ? (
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
  return (
    <div class="buttons">
      {app.awaitsApproval && <ActionButton action="approve" app={app} />}
      {app.held && <ActionButton action="resume" app={app} />}
      {app.state === 'synced' && !app.held && from?.health === 'healthy' && (
        <ActionButton action="promote" app={app} from={from} />
      )}
    </div>
  );
}

export function DeliveryActions({ app, revision }: { app: Row; revision: string }): VNode | null {
  return revision === app.delivered ? null : <ActionButton action="rollback" app={app} to={revision} />;
}
