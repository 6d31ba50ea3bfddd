// trueup sends no definition to a server, so it must itself refuse what the server would. A definition with a misspelt
// kind would otherwise count as one that has left the tree, and its objects would be deleted.
import { type Problem, placeOf } from '../../model/problem.js';
import { describe, identityOf, type Resource, splitApiVersion } from '../../model/resource.js';
import { closest } from '../../model/suggest.js';
import type { Tool, UnitObject } from './types.js';

const NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

function faultOf({ apiVersion, kind, metadata }: Resource, { kinds }: Tool): string | undefined {
  const { group } = splitApiVersion(apiVersion);
  const known = Object.hasOwn(kinds, group) ? kinds[group] : undefined;
  if (known?.includes(kind)) {
    return NAME.test(metadata.name) ? undefined : 'metadata.name must be lower-case letters, digits, "-" and "."';
  }
  const meantKind = closest(kind, known ?? []);
  if (meantKind) return `${group} has no such kind (did you mean "${meantKind}"?)`;
  const home = Object.keys(kinds).find((each) => kinds[each]?.includes(kind));
  return home && (known || closest(group, [home])) ? `the group of this kind is ${home}, not ${group}` : undefined;
}

export function misspeltDefinitions(objects: UnitObject[], tool: Tool): Problem[] {
  return objects.flatMap((object) => {
    const fault = faultOf(object.resource, tool);
    if (!fault) return [];
    const message = `${describe(identityOf(object.resource))}: ${fault}`;
    return { code: 'bad-definition', message, source: placeOf(object) };
  });
}
