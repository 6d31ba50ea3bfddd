import { printable } from '../../../log/printable.js';

export type Child = Node | string | false | undefined | Child[];

type Attributes = Record<string, string | boolean | undefined>;

function nodesOf(child: Child): Node[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (!child) return [];
  return [typeof child === 'string' ? document.createTextNode(printable(child)) : child];
}

/** The only way that this page makes elements. Strings become text, never markup. */
export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/** Gives an element these children. Those that are already there, or look the same, keep their selection and scroll. */
export function fill(parent: Element, ...children: Child[]): void {
  const present = [...parent.childNodes];
  const nodes = nodesOf(children).map((node, index) => {
    const twin = present[index];
    return twin && !node.parentNode && twin.isEqualNode(node) ? twin : node;
  });
  place(parent, nodes);
}

/** Gives an element exactly these nodes, moving as few as it can. */
export function place(parent: Element, nodes: Node[]): void {
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function focusKey(key: string, options?: FocusOptions): boolean {
  const element = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
  element?.focus(options);
  return element !== null;
}

/** A live update must not take the keyboard away: whatever has the same `data-key` afterwards gets it back. */
export function keepingFocus(draw: () => void): void {
  const before = document.activeElement;
  draw();
  const key = before instanceof HTMLElement && before.dataset.key;
  if (key && document.activeElement !== before) focusKey(key, { preventScroll: true });
}
