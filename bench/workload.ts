import type { JsonObject } from '../src/model/json.js';
import type { Resource } from '../src/model/resource.js';

const NAMESPACES = 20;
export const SERVICES = 400;

/** Objects by file. Each file is written as block YAML. */
export type Files = Map<string, JsonObject[]>;

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function pathOf({ apiVersion, kind, metadata: { namespace, name } }: Resource): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s/${name}`;
}

export function namespaces(): Resource[] {
  return times(NAMESPACES, (i) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: `team-${i}` } }));
}

export function serviceName(index: number): string {
  return `service-${index}`;
}

function object(apiVersion: string, kind: string, index: number, rest: JsonObject = {}): Resource {
  const name = serviceName(index);
  return {
    apiVersion,
    kind,
    metadata: { name, namespace: `team-${index % NAMESPACES}`, labels: { app: name } },
    ...rest,
  };
}

export function configMap(index: number, release = 'first'): Resource {
  const settings = times(12, (line) => `setting.${line} = value ${index * line}\n`).join('');
  return object('v1', 'ConfigMap', index, { data: { release, 'settings.conf': settings } });
}

function deployment(index: number): Resource {
  const name = serviceName(index);
  const container = {
    name: 'main',
    image: `registry.example.com/${name}:1.4.2`,
    ports: [{ name: 'http', containerPort: 8080 }],
    env: times(5, (i) => ({ name: `OPTION_${i}`, value: `value-${i}` })),
    envFrom: [{ configMapRef: { name } }, { secretRef: { name } }],
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 'http' }, periodSeconds: 5 },
  };
  const template = { metadata: { labels: { app: name } }, spec: { serviceAccountName: name, containers: [container] } };
  return object('apps/v1', 'Deployment', index, {
    spec: { replicas: 2, selector: { matchLabels: { app: name } }, template },
  });
}

/** The five objects of one service. `release` is a value in its ConfigMap. */
export function service(index: number, release?: string): Resource[] {
  const ports = [{ name: 'http', port: 80, targetPort: 'http' }];
  return [
    object('v1', 'ServiceAccount', index),
    configMap(index, release),
    object('v1', 'Secret', index, { data: { password: Buffer.from(`password of ${index}`).toString('base64') } }),
    object('v1', 'Service', index, { spec: { selector: { app: serviceName(index) }, ports } }),
    deployment(index),
  ];
}

/** Where a service's file lies; each has a folder, so that it can be an app. */
export function fileOf(index: number): string {
  return `app/${serviceName(index)}/all.yaml`;
}

/** The namespaces, in the file that sorts first, and the services. */
export function standardFiles(services: number): Map<string, Resource[]> {
  return new Map([
    ['app/00-namespaces.yaml', namespaces()],
    ...times(services, (i) => [fileOf(i), service(i)] as const),
  ]);
}

/** Services of four objects, with no namespaces. */
export function smallApps(count: number, release?: string): Files {
  return new Map(times(count, (i) => [fileOf(i), service(i, release).filter(({ kind }) => kind !== 'Secret')]));
}
