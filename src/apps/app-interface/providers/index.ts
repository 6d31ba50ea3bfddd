import { refuseLfsPointer } from '../../../manifest/lfs.js';
import { AppBudget } from '../../../manifest/limits.js';
import { decodeText } from '../../../manifest/text.js';
import type { Rendering } from '../../../model/app.js';
import { type Problem, problemOf, TrueupError } from '../../../model/problem.js';
import { describe, identityOf, keyOf } from '../../../model/resource.js';
import { Fault } from '../data/fault.js';
import type { Data } from '../data/load.js';
import type { Entry } from '../data/providers.js';
import type { Namespace } from '../data/schemas.js';
import type { DesiredState } from '../integration.js';
import { invalidJsonIn, manifestsIn } from './manifest.js';
import { withTls } from './route.js';
import { admit } from './scope.js';
import type { Secrets } from './secrets.js';
import { vaultSecret } from './vault-secret.js';

interface EntryContext {
  app: string;
  namespace: Namespace;
  data: Data;
  secrets: Secrets;
}

async function provide(entry: Entry, { app, namespace, data, secrets }: EntryContext): Promise<Rendering> {
  if (entry.provider === 'vault-secret') return { resources: [vaultSecret(entry, secrets)], errors: [], warnings: [] };
  const file = entry.path;
  const bytes = await data.resource(file);
  refuseLfsPointer(bytes, file);
  if ('variables' in entry && entry.type !== 'resource') {
    const [{ templated }, { variablesOf }] = await Promise.all([import('./template.js'), import('./variables.js')]);
    const dialect = entry.type.endsWith('extracurlyjinja2') ? 'extracurlyjinja2' : 'jinja2';
    return templated(app, () => ({
      text: decodeText(bytes, file),
      file,
      dialect,
      variables: variablesOf(entry, namespace, data),
      secret: secrets.one,
    }));
  }
  const rendering = await manifestsIn(bytes, file);
  if (entry.provider === 'resource' && entry.validate_json) rendering.errors.push(...invalidJsonIn(rendering));
  if (entry.provider !== 'route' || !entry.vault_tls_secret_path) return rendering;
  const tls = { path: entry.vault_tls_secret_path, version: entry.vault_tls_secret_version };
  return { ...rendering, resources: rendering.resources.map((route) => withTls(route, tls, secrets)) };
}

/** An error that names no file is reported at the entry. */
async function located(error: unknown, entry: Entry, data: Data): Promise<Problem> {
  if (error instanceof Fault) return data.problemOf(error);
  if (!(error instanceof TrueupError)) throw error;
  return error.source ? problemOf(error) : data.problemOf(new Fault(error.code, error.message, entry.place));
}

/** Renders items of `openshiftResources`, and reports every one that fails. */
export async function renderEntries({ entries = [], types }: DesiredState, context: EntryContext): Promise<Rendering> {
  const all: Rendering = { resources: [], errors: [], warnings: [] };
  const seen = new Map<string, Entry>();
  const budget = new AppBudget();
  for (const entry of entries) {
    try {
      const { resources, errors, warnings } = await context.secrets.run(() => provide(entry, context));
      all.errors.push(...errors);
      all.warnings.push(...warnings);
      for (const desired of resources) {
        budget.spendOn(desired.resource, desired.source);
        const identity = { ...identityOf(desired.resource), namespace: '' };
        const earlier = seen.get(keyOf(identity));
        if (earlier)
          throw new TrueupError('duplicate', `${describe(identity)} is already provided by ${earlier.place.file}`);
        seen.set(keyOf(identity), entry);
        all.resources.push(admit(desired, context.namespace, types));
      }
    } catch (error) {
      const problem = await located(error, entry, context.data);
      if (budget.exceeded) return { resources: [], errors: [problem], warnings: [] };
      // A stand-in is not the JSON, or the number, that the real value may be.
      if (context.secrets.sealed && problem.code === 'template-secret') {
        all.warnings.push({ ...problem, message: 'left out: it does not render with stand-ins for its secrets' });
      } else all.errors.push(problem);
    }
  }
  return all;
}
