import { printable } from '../../../log/printable.js';
import { appKey } from '../../../model/app.js';
import { type Address, currentAddress, hrefOf } from './address.js';
import { appScreen } from './app.js';
import { focusKey, h, keepingFocus, place } from './dom.js';
import { header } from './header.js';
import { keyHints, listenToKeys } from './keys.js';
import { follow } from './live.js';
import { overview } from './overview.js';
import { tellTimes } from './parts.js';

function startPage(): void {
  const live = follow(draw);
  const top = header(live);
  const main = h('main', { class: 'stack' });
  const list = overview(live, (address) => go(hrefOf(address), 'replaceState'));
  let shown = { key: '', screen: list };
  let lastList = { address: {} as Address, scroll: 0 };

  /** A link that names no cluster means the first that has the app. */
  function clusterOf({ app, cluster }: Address): string {
    return cluster ?? [...live.rows.values()].find((row) => row.name === app)?.cluster ?? '';
  }

  function draw(): void {
    top.draw();
    if (live.info) {
      const address = currentAddress();
      const app = address.app ? { name: address.app, cluster: clusterOf(address) } : undefined;
      const before = shown.key;
      const key = app ? appKey(app) : '';
      if (key !== before) {
        if (!before) lastList.scroll = scrollY;
        shown = { key, screen: app ? appScreen(app, live, draw) : list };
      }
      if (!app) lastList = { ...lastList, address };
      document.title = printable(`${shown.screen.title} · trueup`);
      keepingFocus(() => {
        shown.screen.draw(address);
        place(main, [top.notices, shown.screen.element]);
      });
      if (key !== before) arrive(before);
    }
    tellTimes(live.now());
  }

  /** Back in the list, the reader is where they left it. */
  function arrive(from: string): void {
    scrollTo(0, shown.key ? 0 : lastList.scroll);
    if (shown.key || !focusKey(from, { preventScroll: true })) main.querySelector('h1')?.focus({ preventScroll: true });
  }

  function go(href: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
    if (new URL(href, location.href).search !== location.search) history[how](null, '', href);
    draw();
  }

  document.addEventListener('click', (event) => {
    const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
    if (!href || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(href);
  });
  history.scrollRestoration = 'manual';
  addEventListener('popstate', draw);
  listenToKeys(() => go(hrefOf(shown.key ? lastList.address : {})));
  setInterval(() => tellTimes(live.now()), 1000);
  main.append(top.notices);
  document.body.append(top.bar, main, keyHints());
  draw();
}

startPage();
