import type { Pin } from '../../../model/pin.js';
import type { Problem } from '../../../model/problem.js';
import type { Definition } from '../../units/types.js';
import type { Asker } from '../source/fetch.js';
import type { Fill } from './template.js';

/** What the generators of one ApplicationSet share. */
export interface SetContext extends Asker {
  definition: Definition;
  isGo: boolean;
  fill: Fill;
  /** These gather what the generators read, and what they have to say. */
  pins: Pin[];
  inputs: string[];
  warnings: Problem[];
}
