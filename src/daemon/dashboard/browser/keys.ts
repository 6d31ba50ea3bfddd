const STEPS: Record<string, number> = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

export const KEY_HINTS = { '/': 'filter', j: 'next', k: 'previous', Enter: 'open', Esc: 'back' };

export function focusKey(key: string, options?: FocusOptions): boolean {
  const element = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
  element?.focus(options);
  return element !== null;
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
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target instanceof HTMLSelectElement || document.querySelector('dialog[open]')) return;
    const typing = target instanceof HTMLInputElement;
    // Elsewhere the arrows keep scrolling.
    const inList = typing || (target instanceof HTMLAnchorElement && target.hasAttribute('data-step'));
    const by = typing && key === 'Enter' ? 1 : STEPS[key];
    if (by && (key.length > 1 ? inList : !typing)) step(by);
    else if (key === 'Escape') back();
    else if (key === '/' && !typing) {
      if (!focusKey('search')) back();
      // The list has been drawn by then.
      setTimeout(() => focusKey('search'));
    } else return;
    event.preventDefault();
  });
}
