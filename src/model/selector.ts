// The `target` of a kustomize patch, which Flux also uses to pick the objects of an ignore rule.
import { type Resource, type StringMap, splitApiVersion } from './resource.js';

/** The first five are regular expressions for the whole text. */
export type Selector = Partial<
  Record<'group' | 'version' | 'kind' | 'name' | 'namespace' | 'labelSelector' | 'annotationSelector', string>
>;

const REQUIREMENT = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=|<|>)\s*([\w.-]*)|\s(in|notin)\s*\(([\w.,\s-]*)\))?$/;

function requirementOf(text: string): (map: StringMap) => boolean {
  const [, negated, key, sign, wanted = '', word, list = ''] = REQUIREMENT.exec(text.trim()) ?? [];
  if (!key || (negated && (sign || word))) throw new SyntaxError();
  const values = word ? list.split(',').map((each) => each.trim()) : [wanted];
  return (map) => {
    const value = Object.hasOwn(map, key) ? map[key] : undefined;
    if (!sign && !word) return (value === undefined) === !!negated;
    if (sign === '<' || sign === '>')
      return sign === '<' ? Number(value) < Number(wanted) : Number(value) > Number(wanted);
    return (value !== undefined && values.includes(value)) !== (sign === '!=' || word === 'notin');
  };
}

function labelTest(selector = ''): (map?: StringMap) => boolean {
  const requirements = (selector.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map(requirementOf);
  return (map = {}) => requirements.every((holds) => holds(map));
}

/** Undefined if a pattern or a selector is malformed. */
export function parseSelector(selector: Selector): ((resource: Resource) => boolean) | undefined {
  try {
    const [labels, annotations] = [labelTest(selector.labelSelector), labelTest(selector.annotationSelector)];
    const patterns = (['group', 'version', 'kind', 'name', 'namespace'] as const).flatMap((field) =>
      selector[field] ? { field, pattern: new RegExp(`^(?:${selector[field]})$`) } : [],
    );
    return ({ apiVersion, kind, metadata }) => {
      const texts = { ...splitApiVersion(apiVersion), kind, name: metadata.name, namespace: metadata.namespace ?? '' };
      const fitsAll = patterns.every(({ field, pattern }) => pattern.test(texts[field]));
      return fitsAll && labels(metadata.labels) && annotations(metadata.annotations);
    };
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
