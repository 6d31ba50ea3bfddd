import { entriesOf, type JsonObject } from '../../../model/json.js';
import { asDict, type Dict, fromJson, JsonDict, Unreadable, type Value } from '../../../render/jinja/values.js';
import { attempt, Fault } from '../data/fault.js';
import type { Entry } from '../data/providers.js';
import type { Namespace } from '../data/schemas.js';

// qontract-reconcile's GraphQL server gives these as JSON text, and as None when they are absent.
const JSON_FIELDS = ['labels', 'parameters', 'variables'];

function documentOf(raw: JsonObject): Dict {
  const dict = asDict(fromJson({ labels: null, ...raw }));
  for (const key of JSON_FIELDS) {
    const value = dict.get(key);
    if (value instanceof Map) dict.set(key, new JsonDict(value));
  }
  return dict;
}

/** A broken field fails only the templates that read it. */
function field(read: () => Value): Value {
  const value = attempt(read);
  return value instanceof Fault ? new Unreadable(value) : value;
}

/** What a template sees: its `variables`, and `resource`. Each rendering gets its own copy to change. */
export function variablesOf(
  entry: Entry<'resource-template' | 'prometheus-rule'>,
  namespace: Namespace,
): Map<string, Value> {
  const seen = documentOf(namespace.raw)
    .set(
      'labels',
      field(() => new JsonDict(Object.entries(namespace.labels))),
    )
    .set('cluster', documentOf(namespace.cluster.raw))
    .set(
      'environment',
      field(() => (namespace.environment ? documentOf(namespace.environment.raw) : null)),
    );
  const own = entriesOf(entry.variables).map(([name, value]): [string, Value] => [name, fromJson(value)]);
  return new Map(own).set('resource', documentOf(entry.raw).set('namespace', seen));
}
