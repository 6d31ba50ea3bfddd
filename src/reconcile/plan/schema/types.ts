import type { JsonObject, Path } from '../../../model/json.js';

/** One node of a CRD's structural schema. */
export type Schema = JsonObject;

/** Where the checks put what they find. A complaint never holds a value: it might be a secret. */
export interface Findings {
  complain(path: Path, complaint: string): void;
  /** There is a rule that only a server can judge. */
  unjudged(): void;
}
