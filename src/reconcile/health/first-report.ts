import { type ApiType, hasStatus, type Reader } from '../../cluster/types.js';
import { listAt, stringAt } from '../../model/json.js';
import { groupKind, type Resource } from '../../model/resource.js';
import { isCustom } from './assess.js';
import { progressing, type Verdict } from './verdict.js';

export const CRDS: ApiType = {
  group: 'apiextensions.k8s.io',
  version: 'v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};

async function promisesReady(reader: Reader, type: ApiType): Promise<boolean> {
  try {
    const crd = await reader.get({ type: CRDS, namespace: '', name: `${type.plural}.${type.group}` });
    const version = listAt(crd, 'spec', 'versions').find((entry) => stringAt(entry, 'name') === type.version);
    return listAt(version, 'additionalPrinterColumns').some((column) =>
      /conditions.*['"]Ready['"]/.test(stringAt(column, 'jsonPath') ?? ''),
    );
  } catch (error) {
    if (hasStatus(error, 403)) return false;
    throw error;
  }
}

type Judge = (type: ApiType, resource: Resource) => Promise<Verdict>;

/**
 * A custom resource with no status may be plain data, or its controller may not have got to it yet.
 * A CRD that prints a `Ready` condition as a column tells the two apart.
 */
export function awaitingFirstReport(reader: Reader, assess: (resource: Resource) => Verdict): Judge {
  const promised = new Map<string, Promise<boolean>>();
  return async (type, resource) => {
    const verdict = assess(resource);
    if (verdict.health !== 'healthy' || resource.status !== undefined || !isCustom(type)) return verdict;
    const answer = promised.get(groupKind(type)) ?? promisesReady(reader, type);
    promised.set(groupKind(type), answer);
    answer.catch(() => promised.delete(groupKind(type)));
    return (await answer) ? progressing('its controller has not reported on it') : verdict;
  };
}
