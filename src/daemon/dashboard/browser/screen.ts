import type { Address } from './address.js';

/** The overview, or one app. `draw` brings the element up to date, and is called on every change. */
export interface Screen {
  title: string;
  element: HTMLElement;
  draw(address: Address): void;
}
