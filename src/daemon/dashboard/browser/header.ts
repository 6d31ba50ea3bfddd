import { hrefOf } from './address.js';
import { fill, h } from './dom.js';
import type { Live } from './live.js';
import { age, badge, notice, problemNotice } from './parts.js';

const CONNECTION = {
  connecting: ['plain', 'Connecting'],
  live: ['good', 'Live'],
  lost: ['bad', 'Disconnected'],
} as const;

/** Follows the system until the reader chooses otherwise, and again once they choose what the system does. */
function themeButton(): HTMLElement {
  const root = document.documentElement;
  const system = (): string => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
  const button = h('button', { type: 'button', class: 'theme', 'aria-label': 'Switch between light and dark' });
  const stored = (use: (storage: Storage) => void): void => {
    try {
      use(localStorage);
    } catch {
      // Where storage is blocked, the choice lasts as long as the page.
    }
  };
  stored((storage) => {
    root.dataset.theme = storage.getItem('theme') ?? '';
  });
  button.onclick = () => {
    const wanted = (root.dataset.theme || system()) === 'dark' ? 'light' : 'dark';
    const theme = wanted === system() ? '' : wanted;
    root.dataset.theme = theme;
    stored((storage) => storage.setItem('theme', theme));
  };
  return button;
}

/** The bar at the top, and the notices that concern every app. */
export function header(live: Live): { bar: HTMLElement; notices: HTMLElement; draw(): void } {
  const about = h('span', { class: 'about' });
  const status = h('span', { role: 'status' });
  const brand = h(
    'a',
    { href: hrefOf({}), class: 'brand' },
    h('img', { src: 'dashboard/icon.svg', alt: '' }),
    'trueup',
  );
  const notices = h('div', { class: 'stack' });
  return {
    bar: h('header', {}, h('div', {}, brand, about, status, themeButton())),
    notices,
    draw() {
      const { info, connection } = live;
      const [tone, label] = CONNECTION[connection];
      fill(status, h('span', { class: `mark ${tone}` }, label));
      fill(
        about,
        info && [
          info.instance !== 'default' && badge('plain', info.instance),
          info.shard.count > 1 && badge('plain', `Shard ${info.shard.id} of ${info.shard.count}`),
          info.dryRun && badge('warn', 'Dry run'),
        ],
      );
      const since = info && [' What you see is from ', age(new Date(live.heardAt).toISOString()), '.'];
      fill(
        notices,
        connection === 'lost' && notice('bad', 'Disconnected', 'The daemon does not answer. Trying again.', since),
        info?.errors.map((error) => problemNotice('bad', error)),
      );
    },
  };
}
