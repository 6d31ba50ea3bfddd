import { focusKey, h } from './dom.js';

const STEPS: Record<string, number> = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

export function keyHints(): HTMLElement {
  const hints = [
    ['/', 'filter'],
    ['j', 'next'],
    ['k', 'previous'],
    ['Enter', 'open'],
    ['Esc', 'back'],
  ];
  return h(
    'footer',
    {},
    hints.map(([key, does]) => h('span', {}, h('kbd', {}, key), ` ${does}`)),
  );
}

/** Moves among the elements marked `data-step`. */
function step(by: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>('[data-step]')];
  const at = stops.findIndex((stop) => stop.matches(':focus'));
  const first = stops.find((stop) => !(stop instanceof HTMLInputElement));
  (at < 0 ? first : stops[at + by])?.focus();
}

export function listenToKeys(back: () => void): void {
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target instanceof HTMLSelectElement)
      return;
    const typing = target instanceof HTMLInputElement;
    // Elsewhere the arrows keep scrolling.
    const inList = typing || (target instanceof HTMLAnchorElement && target.hasAttribute('data-step'));
    const by = typing && key === 'Enter' ? 1 : STEPS[key];
    if (by && (key.length > 1 ? inList : !typing)) step(by);
    else if (key === 'Escape') back();
    else if (key === '/' && !typing) {
      if (!document.querySelector('input')) back();
      focusKey('search');
    } else return;
    event.preventDefault();
  });
}
