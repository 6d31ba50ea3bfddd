import type { Identity, Metadata } from '../../model/resource.js';

/** Another tool that marks what it manages. */
interface Tool {
  /** Its name in `take_over`. */
  name: string;
  title: string;
  labels?: string[];
  annotations?: string[];
  managers?: string[];
  /** What in that tool owns the object, if anything does. */
  owner(metadata: Metadata, id: Identity): string | undefined;
}

const FLUX = ['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name'];
const TRACKING = 'argocd.argoproj.io/tracking-id';

function byLabel(name: string, title: string, label: string, more: Partial<Tool> = {}): Tool {
  return { name, title, owner: ({ labels }) => labels?.[label], ...more, labels: [label, ...(more.labels ?? [])] };
}

// Flux comes before Helm, since its releases carry the marks of both.
const TOOLS: Tool[] = [
  {
    name: 'flux',
    title: 'Flux',
    labels: FLUX.flatMap((label) => [label, `${label}space`]),
    managers: ['kustomize-controller', 'helm-controller'],
    owner: ({ labels }) => FLUX.map((label) => labels?.[label]).find(Boolean),
  },
  {
    name: 'argocd',
    title: 'Argo CD',
    labels: ['argocd.argoproj.io/instance'],
    annotations: [TRACKING, 'argocd.argoproj.io/installation-id'],
    managers: ['argocd-controller', 'argocd-application-controller'],
    owner({ annotations }, { group, kind, namespace, name }) {
      // Controllers copy the annotation, so it counts only on the object that it names.
      const [, app, names, within] = /^([^:]+):([^:]+):(.*)$/.exec(annotations?.[TRACKING] ?? '') ?? [];
      const here = namespace ? within === `${namespace}/${name}` : within?.endsWith(`/${name}`);
      return names === `${group}/${kind}` && here ? app : undefined;
    },
  },
  {
    name: 'helm',
    title: 'Helm',
    annotations: ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'],
    managers: ['helm'],
    owner: ({ annotations }) => annotations?.['meta.helm.sh/release-name'],
  },
  byLabel('kapp', 'kapp', 'kapp.k14s.io/app', {
    labels: ['kapp.k14s.io/association'],
    annotations: ['kapp.k14s.io/identity', 'kapp.k14s.io/original', 'kapp.k14s.io/original-diff-md5'],
    managers: ['kapp'],
  }),
  byLabel('kluctl', 'kluctl', 'kluctl.io/discriminator', { managers: ['kluctl'] }),
  byLabel('applyset', 'a kubectl ApplySet', 'applyset.kubernetes.io/part-of'),
  {
    name: 'qontract',
    title: 'qontract-reconcile',
    annotations: ['integration', 'integration_version', 'sha256sum', 'update', 'caller_name'].map(
      (key) => `qontract.${key}`,
    ),
    owner: ({ annotations }) => annotations?.['qontract.integration'],
  },
];

export const TOOL_MANAGERS: ReadonlySet<string> = new Set(TOOLS.flatMap((tool) => tool.managers ?? []));

/** The paths of every other tool's marks. */
export const TOOL_MARKS: string[][] = TOOLS.flatMap(({ labels = [], annotations = [] }) => [
  ...labels.map((key) => ['metadata', 'labels', key]),
  ...annotations.map((key) => ['metadata', 'annotations', key]),
]);

export interface Owner {
  title: string;
  /** Any of these in `take_over` allows taking it. */
  grants: string[];
}

/** The other tool that owns a live object. Marks that git itself holds, as in an export, name no owner. */
export function owningTool(live: Metadata, id: Identity, declared: Metadata | undefined): Owner | undefined {
  for (const tool of TOOLS) {
    const owner = tool.owner(live, id);
    if (!owner) continue;
    const exported =
      declared &&
      tool.owner(declared, id) === owner &&
      !live.managedFields?.some(({ manager }) => tool.managers?.includes(manager));
    if (!exported) return { title: `${tool.title} (${owner})`, grants: [tool.name, `${tool.name}:${owner}`] };
  }
  return undefined;
}
