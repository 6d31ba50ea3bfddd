import { X509Certificate } from 'node:crypto';
import { createSite, type SiteOptions } from '../../support/index.js';

export const CHART = 'apiVersion: v2\nname: shop\nversion: 1.0.0\n';

/** The text of a ConfigMap or Secret whose data is written as YAML, a line for each key. */
export function holder(kind: 'ConfigMap' | 'Secret', name: string, ...lines: string[]): string {
  const field = kind === 'Secret' ? 'stringData' : 'data';
  return `---\napiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n${field}:\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

export function workload(annotations: string, env = ''): string {
  return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {${annotations}}
    spec:
      containers:
      - name: app
        image: web:1
        env: [${env}]
`;
}

/** A site whose app is a chart with these templates and values. */
export async function chartSite(templates: Record<string, string>, values: object = {}, options: SiteOptions = {}) {
  const files = Object.entries(templates).map(([name, text]) => [`app/templates/${name}.yaml`, text]);
  const site = await createSite({
    ...options,
    files: { 'app/Chart.yaml': CHART, 'app/values.yaml': JSON.stringify(values), ...Object.fromEntries(files) },
  });
  let current = values;
  return Object.assign(site, {
    setValues(changes: object) {
      current = { ...current, ...changes };
      site.commit({ 'app/values.yaml': JSON.stringify(current) });
    },
    async secret(name: string): Promise<Record<string, string>> {
      const { data } = await site.get('Secret', name);
      return Object.fromEntries(Object.entries(data).map(([key, text]) => [key, atob(text)]));
    },
    data: async (name: string) => (await site.get('ConfigMap', name)).data,
    pods: async () => (await site.get('Deployment', 'web')).spec.template,
    async memories() {
      const secrets = await site.cluster.list('Secret', site.stateNamespace);
      return secrets.filter(({ data }) => data['release.json.gz']);
    },
    /** The real Helm, on the chart as it was last committed. */
    helm: (...args: string[]) => ['--kubeconfig', site.cluster.kubeconfig, '--namespace', site.namespace, ...args],
  });
}

export function isSignedBy(certificate: string, ca: string): boolean {
  return new X509Certificate(certificate).verify(new X509Certificate(ca).publicKey);
}

export const warningsOf = (report): string[] => report.apps[0].warnings.map(({ code }) => code);
