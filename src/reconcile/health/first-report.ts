import { type ApiType, hasStatus, type Reader } from '../../cluster/types.js';
import { listAt, stringAt } from '../../model/json.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { isJudgedByConditions } from './assess.js';
import { OTHER_GOALS } from './rules/conditions.js';
import { condition, progressing, type Verdict } from './verdict.js';

export const CRDS: ApiType = {
  group: 'apiextensions.k8s.io',
  version: 'v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};

/** The conditions that the kind's columns show, of those that tell its health. */
async function printedGoals(reader: Reader, type: ApiType): Promise<string[]> {
  try {
    const crd = await reader.get({ type: CRDS, namespace: '', name: `${type.plural}.${type.group}` });
    const version = listAt(crd, 'spec', 'versions').find((entry) => stringAt(entry, 'name') === type.version);
    const printed = listAt(version, 'additionalPrinterColumns').map(
      (column) => /status\.conditions\[.*['"](\w+)['"]/.exec(stringAt(column, 'jsonPath') ?? '')?.[1],
    );
    return printed.includes('Ready') ? ['Ready'] : OTHER_GOALS.filter((goal) => printed.includes(goal));
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}

/**
 * A custom resource with no word on its health may be plain data, or its controller may not have got that far.
 * A CRD that prints such a condition as a column tells the two apart.
 */
export function firstReports(reader: Reader): (type: ApiType, resource: Resource) => Promise<Verdict | undefined> {
  const promised = new Map<string, Promise<string[]>>();
  return async (type, resource) => {
    if (!isJudgedByConditions(resource) || condition(resource, 'Ready')) return undefined;
    const answer = promised.get(groupKind(type)) ?? printedGoals(reader, type);
    promised.set(groupKind(type), answer);
    answer.catch(() => promised.delete(groupKind(type)));
    const goals = await answer;
    if (goals.length === 0 || goals.some((goal) => condition(resource, goal))) return undefined;
    return progressing(`its controller has not reported whether it is ${goals[0]}`);
  };
}
