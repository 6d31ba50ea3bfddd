// trueup sends no definition to a server, so it must itself refuse what the server would. A definition with a misspelt
// kind would otherwise count as one that has left the tree, and its objects would be deleted.
import type { Path } from '../../model/json.js';
import type { Problem } from '../../model/problem.js';
import { describe, identityOf, type Resource, splitApiVersion } from '../../model/resource.js';
import { closest } from '../../model/suggest.js';
import type { Tree } from '../../sources/tree.js';
import { placeOfField } from './fields.js';
import type { Tool, UnitObject } from './types.js';

const NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

function faultOf({ apiVersion, kind, metadata }: Resource, { kinds }: Tool): [field: Path, why: string] | undefined {
  const { group } = splitApiVersion(apiVersion);
  const known = Object.hasOwn(kinds, group) ? kinds[group] : undefined;
  if (known?.includes(kind)) {
    if (NAME.test(metadata.name)) return undefined;
    return [['metadata', 'name'], 'metadata.name must be lower-case letters, digits, "-" and "."'];
  }
  const meantKind = closest(kind, known ?? []);
  if (meantKind) return [['kind'], `${group} has no such kind (did you mean "${meantKind}"?)`];
  const home = Object.keys(kinds).find((each) => kinds[each]?.includes(kind));
  return home && (known || closest(group, [home]))
    ? [['apiVersion'], `the group of this kind is ${home}, not ${group}`]
    : undefined;
}

/** `tree` holds the objects' files. */
export function misspeltDefinitions(objects: UnitObject[], tool: Tool, tree?: Tree): Promise<Problem[]> {
  const problems = objects.flatMap(({ resource, source: file, line, template }) => {
    const [field, why] = faultOf(resource, tool) ?? [];
    if (!field) return [];
    const written = { kind: resource.kind, name: resource.metadata.name, path: [], ...template, tree, file };
    const message = `${describe(identityOf(resource))}: ${why}`;
    return placeOfField({ written, line }, field).then((source) => ({ code: 'bad-definition', message, source }));
  });
  return Promise.all(problems);
}
