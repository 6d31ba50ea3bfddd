import type { AppSettings, Settings } from '../../config/settings.js';
import type { JsonObject } from '../../model/json.js';
import { mapText } from '../../model/leaves.js';
import { messageOf, TrueupError } from '../../model/problem.js';
import type { StringMap } from '../../model/resource.js';
import { expand } from '../../render/vars.js';

/** An app on one cluster. */
export interface Placement {
  /** With its variables filled in, unless there is an `error`. */
  app: AppSettings;
  cluster: string;
  vars: StringMap;
  /** The app set that made it, and the folder that matched. */
  set?: string;
  folder?: string;
  /** Why it cannot be rendered. It stays listed, so that it shows as failed and not as gone. */
  error?: TrueupError;
}

const NAMESPACE = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const ACCOUNT = /^[^\s/:]+\/[^\s/:]+$/;

function badValue({ name }: AppSettings, key: string, value = ''): TrueupError {
  return new TrueupError('bad-variable', `the ${key} of app ${name} comes out as "${value}", which is not a valid one`);
}

function filledIn(app: AppSettings, vars: StringMap, isPolicyFixed: boolean): AppSettings {
  const one = (key: string, text: string): string => {
    try {
      return expand(text, vars);
    } catch (error) {
      throw new TrueupError('undefined-variable', `in the key ${key} of app ${app.name}, ${messageOf(error)}`);
    }
  };
  const maybe = (key: string, text?: string): string | undefined => text && one(key, text);
  const each = (key: string, texts: string[]): string[] =>
    texts.length === 0 ? texts : texts.map((text) => one(key, text));
  const all = <T extends JsonObject>(key: string, value: T): T => mapText(value, (text) => one(key, text)) as T;
  const { helm, policy } = app;
  // The text of a patch is a manifest, in which variables count only with `substitute`.
  const kustomize = app.kustomize && {
    ...all('kustomize', { ...app.kustomize, patches: undefined }),
    patches: app.kustomize.patches?.map(({ patch, ...rest }) => ({ ...all('kustomize.patches', rest), patch })),
  };
  if (app.kustomize?.namespace && !NAMESPACE.test(kustomize?.namespace ?? ''))
    throw badValue(app, 'kustomize.namespace', kustomize?.namespace);
  const namespace = maybe('namespace', app.namespace);
  // An empty one would fall back to the default namespace, or to trueup's own identity.
  if (app.namespace && !NAMESPACE.test(namespace ?? '')) throw badValue(app, 'namespace', namespace);
  const serviceAccount = maybe('service_account', policy.serviceAccount);
  if (policy.serviceAccount && !ACCOUNT.test(serviceAccount ?? ''))
    throw badValue(app, 'service_account', serviceAccount);
  return {
    ...app,
    path: one('path', app.path),
    namespace,
    createNamespace: app.createNamespace && all('create_namespace', app.createNamespace),
    kustomize,
    ref: maybe('ref', app.ref),
    dependsOn: each('depends_on', app.dependsOn),
    include: each('include', app.include),
    exclude: each('exclude', app.exclude),
    sopsKeyFile: maybe('sops_key_file', app.sopsKeyFile),
    helm: helm && {
      ...helm,
      chart: helm.chart && {
        repository: one('helm.repository', helm.chart.repository),
        name: one('helm.chart', helm.chart.name),
        version: maybe('helm.version', helm.chart.version),
      },
      release: maybe('helm.release', helm.release),
      values: each('helm.values', helm.values),
      set: helm.set && (mapText(helm.set, (text) => one('helm.set', text)) as JsonObject),
    },
    policy: isPolicyFixed
      ? policy
      : {
          ...policy,
          takeOver: each('take_over', policy.takeOver),
          previousNames: each('previous_names', policy.previousNames),
          serviceAccount,
          allowNamespaces: policy.allowNamespaces && each('allow_namespaces', policy.allowNamespaces),
          ignore: policy.ignore.map((rule) => ({
            ...rule,
            name: maybe('ignore', rule.name),
            namespace: maybe('ignore', rule.namespace),
          })),
        },
  };
}

export function placementsOf(app: AppSettings, settings: Settings, captures: StringMap = {}): Placement[] {
  // With no variable in it, all the clusters share one copy.
  const isPolicyFixed = !JSON.stringify(app.policy).includes('$');
  return app.stages.flat().map((cluster) => {
    const vars = { ...settings.clusters.get(cluster)?.vars, ...app.vars, ...captures, cluster };
    try {
      return { app: filledIn(app, vars, isPolicyFixed), cluster, vars };
    } catch (error) {
      if (error instanceof TrueupError) return { app, cluster, vars, error };
      throw error;
    }
  });
}
