import type { Scalar } from './values.js';

export interface Arguments {
  positional: Expression[];
  named: [string, Expression][];
}

export interface FilterCall {
  name: string;
  args: Arguments;
}

export type Expression =
  | { is: 'literal'; value: Scalar }
  | { is: 'name'; name: string }
  | { is: 'list' | 'tuple'; items: Expression[] }
  | { is: 'dict'; entries: [Expression, Expression][] }
  | { is: 'attribute'; of: Expression; name: string }
  | { is: 'item'; of: Expression; key: Expression }
  | { is: 'slice'; of: Expression; bounds: (Expression | undefined)[] }
  | { is: 'call'; callee: Expression; args: Arguments }
  | ({ is: 'filter' | 'test'; of: Expression } & FilterCall)
  | { is: 'not'; of: Expression }
  | { is: 'sign'; negative: boolean; of: Expression }
  | { is: 'and' | 'or'; left: Expression; right: Expression }
  | { is: 'arithmetic'; operator: string; left: Expression; right: Expression }
  | { is: 'comparison'; first: Expression; rest: [string, Expression][] }
  | { is: 'choice'; test: Expression; yes: Expression; no?: Expression };

/** The left side of an assignment: a name, or several to unpack into. */
export type Target = string | Target[];

export interface Loop {
  is: 'for';
  target: Target;
  over: Expression;
  only?: Expression;
  body: Statement[];
  otherwise: Statement[];
}

export interface Macro {
  is: 'macro';
  name: string;
  parameters: [string, Expression | undefined][];
  body: Statement[];
}

export type Action =
  | { is: 'text'; text: string }
  | { is: 'print' | 'raise'; value: Expression }
  | { is: 'if'; test: Expression; body: Statement[]; otherwise: Statement[] }
  | { is: 'set'; target: Target; attribute?: string; value: Expression }
  | { is: 'with'; bindings: [Target, Expression][]; body: Statement[] }
  /** A body rendered to text and filtered, then printed or kept under a name. */
  | { is: 'capture'; into?: string; filters: FilterCall[]; body: Statement[] }
  | { is: 'b64encode'; body: Statement[] }
  | Loop
  | Macro;

export type Statement = Action & { line: number };
