import { at, entriesOf, type Json, numberAt, objectAt } from '../../../model/json.js';
import type { Resource } from '../../../model/resource.js';
import { condition, count, describeCondition, failed, type HealthRule, lags, progressing } from '../verdict.js';
import { byConditions } from './conditions.js';

/** One question about an object's status, and what the status says to it either way. */
type StatusTest = (resource: Resource) => { holds: boolean; found: string };

/** A kind's health as data. It adds to the general rule for conditions, and cannot overrule what that finds wrong. */
export interface OperatorRule {
  kinds: string[];
  /** Any of these. */
  failed?: StatusTest[];
  /** Any of these. */
  progressing?: StatusTest[];
  /** All of these, or it is progressing. */
  healthy?: StatusTest[];
}

function conditionIs(type: string, status: 'True' | 'False'): StatusTest {
  return (resource) => {
    const entry = condition(resource, type, status) ?? condition(resource, type);
    if (!entry || lags(resource, entry))
      return { holds: false, found: `its controller has not reported whether it is ${type}` };
    return { holds: entry.status === status, found: describeCondition(entry) };
  };
}

export const isTrue = (type: string): StatusTest => conditionIs(type, 'True');
export const isFalse = (type: string): StatusTest => conditionIs(type, 'False');

function valuesAt(root: Json | undefined, [step, ...rest]: string[]): Json[] {
  if (step === undefined) return root === undefined ? [] : [root];
  const children = step === '*' ? entriesOf(objectAt(root)).map(([, value]) => value) : [at(root, step)];
  return children.flatMap((child) => valuesAt(child, rest));
}

/** A dotted path under `status` has one of these values. A step of `*` is any key. */
export function field(path: string, ...wanted: (string | number | boolean | RegExp)[]): StatusTest {
  return (resource) => {
    const values = valuesAt(resource.status, path.split('.'));
    const match = values.find((value) =>
      wanted.some((each) => (each instanceof RegExp ? each.test(String(value)) : each === value)),
    );
    const shown = match ?? values[0] ?? '';
    return { holds: match !== undefined, found: `its status.${path} is ${shown === '' ? 'not set' : shown}` };
  };
}

/** A status counter is at least a field of the spec, or else of the status. */
export function reaches(counter: string, goalField: string): StatusTest {
  return (resource) => {
    const goal = numberAt(resource, 'spec', goalField) ?? numberAt(resource, 'status', goalField) ?? 1;
    return {
      holds: count(resource, counter) >= goal,
      found: `its status.${counter} is ${count(resource, counter)} of ${goal}`,
    };
  };
}

export function ruleFrom(rule: OperatorRule): HealthRule {
  return {
    kinds: rule.kinds,
    assess(resource) {
      const first = (tests: StatusTest[] | undefined, holds: boolean): string | undefined =>
        tests?.map((test) => test(resource)).find((answer) => answer.holds === holds)?.found;
      const failure = first(rule.failed, true);
      if (failure) return failed(failure);
      const general = byConditions(resource);
      const pending = first(rule.progressing, true) ?? first(rule.healthy, false);
      return general.health === 'healthy' && pending ? progressing(pending) : general;
    },
  };
}
