import { attributeOf, itemOf, sliceOf } from './access.js';
import { fail } from './error.js';
import { escaped, isMarkup } from './html-filters.js';
import { calculate, compare, withSign } from './operators.js';
import type { Run, Scope } from './run.js';
import type { Arguments, Expression } from './syntax.js';
import { asKey, type Named, truthy, tupleOf, typeOf, Undefined, type Value } from './values.js';

export function evaluateArguments({ positional, named }: Arguments, scope: Scope, run: Run): [Value[], Named] {
  return [
    positional.map((item) => evaluate(item, scope, run)),
    new Map(named.map(([name, item]) => [name, evaluate(item, scope, run)])),
  ];
}

export function evaluate(expression: Expression, scope: Scope, run: Run): Value {
  return run.nested(() => compute(expression, scope, run));
}

function compute(node: Expression, scope: Scope, run: Run): Value {
  const value = (inner: Expression): Value => evaluate(inner, scope, run);
  const weighed = (inner: Expression): Value => run.weigh(value(inner));
  switch (node.is) {
    case 'literal':
      return node.value;
    case 'name':
      return run.lookup(node.name, scope);
    case 'list':
      return node.items.map(value);
    case 'tuple':
      return tupleOf(...node.items.map(value));
    case 'dict':
      return new Map(node.entries.map(([key, item]) => [asKey(weighed(key)), value(item)]));
    case 'attribute':
      return attributeOf(value(node.of), node.name, run);
    case 'item': {
      const subject = value(node.of);
      return itemOf(typeof subject === 'string' ? run.weigh(subject) : subject, weighed(node.key));
    }
    case 'slice':
      return sliceOf(
        weighed(node.of),
        node.bounds.map((bound) => (bound ? value(bound) : null)),
      );
    case 'call': {
      const callee = value(node.callee);
      if (callee instanceof Undefined && node.callee.is === 'name')
        fail(`the function "${node.callee.name}" is not supported`);
      if (typeof callee !== 'function') fail(`cannot call ${typeOf(callee)}`);
      const [positional, named] = evaluateArguments(node.args, scope, run);
      run.weigh([positional, new Map(named)]);
      return run.weigh(callee(positional, named));
    }
    case 'filter':
    case 'test':
      if (node.is === 'filter' && ['e', 'escape'].includes(node.name) && isMarkup(node.of)) return value(node.of);
      return run.apply(node.is, node.name, value(node.of), ...evaluateArguments(node.args, scope, run));
    case 'not':
      return !truthy(value(node.of));
    case 'sign':
      return withSign(value(node.of), node.negative);
    case 'and':
    case 'or': {
      const left = value(node.left);
      return truthy(left) === (node.is === 'and') ? value(node.right) : left;
    }
    case 'arithmetic': {
      const operand = (side: Expression): Value => {
        const given = weighed(side);
        return typeof given === 'string' && isMarkup(node) && !isMarkup(side) ? escaped(given) : given;
      };
      return run.weigh(calculate(node.operator, operand(node.left), operand(node.right)));
    }
    case 'comparison': {
      let left = weighed(node.first);
      for (const [operator, operand] of node.rest) {
        const right = weighed(operand);
        if (!compare(operator, left, right)) return false;
        left = right;
      }
      return true;
    }
    case 'choice':
      return truthy(value(node.test)) ? value(node.yes) : node.no ? value(node.no) : '';
  }
}
