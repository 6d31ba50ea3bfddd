import { canonical, parseJson } from '../../../manifest/json.js';
import { type JsonObject, stringAt } from '../../../model/json.js';
import { attempt, Fault, within } from '../data/fault.js';
import type { Data } from '../data/load.js';
import type { Entry } from '../data/providers.js';
import type { Namespace } from '../data/schemas.js';
import { asDict, type Dict, fromJson, JsonDict, Unreadable, type Value } from '../jinja/values.js';

// qontract-reconcile's GraphQL server gives these as JSON text, and as None when they are absent.
const JSON_FIELDS = ['labels', 'parameters', 'variables'];

/** qontract-reconcile's bundler sorts every mapping, and a template that loops over one shows its order. */
function bundled(object: JsonObject): Dict {
  return asDict(fromJson(parseJson(canonical(object))));
}

function documentOf(raw: JsonObject): Dict {
  const dict = bundled({ labels: null, ...raw });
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

/** Only a template that reads `app` demands that it be there. */
function appAt(ref: string, { place }: Namespace, data: Data): Dict {
  const file = data.referredTo(ref);
  if (!file) throw new Fault('dangling-ref', `app refers to ${ref}, which is not in data/`, within(place, 'app'));
  if (file.fault) throw file.fault;
  return documentOf(file.raw);
}

/** What a template sees: its `variables`, and `resource`. Each rendering gets its own copy to change. */
export function variablesOf(
  entry: Pick<Entry<'resource-template'>, 'variables' | 'raw'>,
  namespace: Namespace,
  data: Data,
): Map<string, Value> {
  const seen = documentOf(namespace.raw)
    .set(
      'labels',
      field(() => new JsonDict(bundled(namespace.labels))),
    )
    .set('cluster', documentOf(namespace.cluster.raw))
    .set(
      'environment',
      field(() => (namespace.environment ? documentOf(namespace.environment.raw) : null)),
    );
  const app = stringAt(namespace.raw, 'app', '$ref');
  if (app !== undefined)
    seen.set(
      'app',
      field(() => appAt(app, namespace, data)),
    );
  const own = [...bundled(entry.variables)].map(([name, value]): [string, Value] => [String(name), value]);
  return new Map(own).set('resource', documentOf(entry.raw).set('namespace', seen));
}
