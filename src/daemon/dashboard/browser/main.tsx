import { options, render, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../../../log/printable.js';
import { appKey } from '../../../model/app.js';
import type { Overview, Stages } from '../wire.js';
import { WithActions } from './actions/buttons.js';
import { type Address, currentAddress, endpoint, go, hrefOf } from './address.js';
import { AppScreen } from './app/screen.js';
import { Header, Notices, restoreTheme } from './header.js';
import { focusKey, KEY_HINTS, listenToKeys } from './keys.js';
import { LiveContext, useLive } from './live.js';
import { OverviewScreen } from './overview.js';
import { useRemote } from './remote.js';
import { SessionContext, useSession } from './session.js';
import { StagesScreen } from './stages.js';

/** Where the reader left a list for an app. */
interface Visit {
  list: Address;
  scroll: number;
  app?: string;
}

/** The overview or the stages. Back from an app, the reader is where they left it. */
function ListScreen({ address, visit }: { address: Address; visit: Visit }): VNode {
  const isStages = address.view === 'stages';
  const url = endpoint(isStages ? 'stages' : 'overview', address);
  const loaded = useRemote<Overview & Stages>(url, useContext(LiveContext).version);
  const isDrawn = !!loaded.value;
  useLayoutEffect(() => {
    document.title = `${isStages ? 'Stages' : 'Apps'} · trueup`;
    if (!isDrawn || !visit.app) return;
    scrollTo(0, visit.scroll);
    if (document.activeElement === document.body) focusKey(visit.app, { preventScroll: true });
    visit.app = undefined;
  }, [isDrawn]);
  return isStages ? (
    <StagesScreen address={address} loaded={loaded} />
  ) : (
    <OverviewScreen address={address} loaded={loaded} />
  );
}

function followLinks(event: MouseEvent): void {
  const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
  // Any other link, such as the one to sign in, leaves the page.
  if (!href || !/^(\?|\.\/$)/.test(href)) return;
  if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(href);
}

function Page(): VNode {
  const live = useLive();
  const session = useSession();
  const [address, setAddress] = useState(currentAddress);
  const { current: visit } = useRef<Visit>({ list: {}, scroll: 0 });
  const app = address.app && appKey({ name: address.app, cluster: address.cluster ?? '' });
  useLayoutEffect(() => {
    let before = currentAddress();
    addEventListener('popstate', () => {
      const next = currentAddress();
      if (!before.app) Object.assign(visit, { list: before, scroll: scrollY });
      before = next;
      setAddress(next);
    });
    document.addEventListener('click', followLinks);
    listenToKeys(() => go(hrefOf(before.app ? visit.list : { view: before.view, by: before.by })));
  }, []);
  useLayoutEffect(() => {
    if (app) visit.app = app;
    scrollTo(0, 0);
  }, [app, address.view, address.page, address.group, address.cluster, !address.from]);
  return (
    <LiveContext.Provider value={live}>
      <SessionContext.Provider value={session}>
        <WithActions>
          <Header address={address} />
          <main class="stack">
            <Notices />
            {app ? (
              <AppScreen key={app} address={address} />
            ) : (
              <ListScreen key={address.view} address={address} visit={visit} />
            )}
          </main>
          <footer>
            {Object.entries(KEY_HINTS).map(([key, does]) => (
              <span key={key}>
                <kbd>{key}</kbd> {does}
              </span>
            ))}
          </footer>
        </WithActions>
      </SessionContext.Provider>
    </LiveContext.Provider>
  );
}

// Every text on the page passes here, so none from git, a cluster or a log can reorder what is around it.
options.vnode = (vnode) => {
  if (typeof vnode.props === 'string') Object.assign(vnode, { props: printable(vnode.props) });
};
history.scrollRestoration = 'manual';
restoreTheme();
render(<Page />, document.body.appendChild(document.createElement('div')));
