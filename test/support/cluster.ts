import { readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inject } from 'vitest';
import { NO_CONTROLLER_MANAGER } from '../../src/sandbox/index.js';
import { type PodState, podStatus } from '../../src/sandbox/pod-status.js';
import { followAudit } from './audit.js';
import { eventually } from './eventually.js';
import { CLOSES_FIRST } from './keep-alive.js';
import { namespace as namespaceManifest } from './manifests.js';
import { mustRun } from './process.js';
import { defer, tempDir, unique } from './scratch.js';
import { claimUser, startServer } from './servers.js';

const PATCH_TYPES = { merge: 'merge-patch+json', json: 'json-patch+json', strategic: 'strategic-merge-patch+json' };

/**
 * The test's own way to a server, as the administrator. It shares no code with the client under test.
 * A `kind` is a Kind or `Kind.group`; `namespace` is ignored at cluster scope.
 */
export class Cluster {
  readonly server: string;
  readonly kubeconfig: string;
  #agent;
  #types = new Map();

  constructor(readonly info) {
    this.server = info.server;
    this.kubeconfig = info.kubeconfig;
    this.#agent = new Agent({ ...CLOSES_FIRST, maxSockets: 8, ca: readFileSync(info.caFile) });
  }

  /** Any request; any status is a result. */
  async request(method: string, path: string, body?, headers = {}) {
    const payload = body === undefined || typeof body === 'string' ? body : JSON.stringify(body);
    const all = {
      authorization: `Bearer ${this.info.token}`,
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(payload ?? ''),
      ...headers,
    };
    const response = await new Promise((resolve, reject) => {
      request(this.server + path, { method, headers: all, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const raw = await text(response);
    const isJson = response.headers['content-type']?.includes('json');
    return { status: response.statusCode, text: raw, body: isJson ? JSON.parse(raw) : undefined };
  }

  async #must(method, path, body?, type = 'json') {
    const reply = await this.request(method, path, body, { 'content-type': `application/${type}` });
    if (reply.status < 300) return reply.body;
    const error = new Error(`${method} ${path}: ${reply.status} ${reply.body?.message ?? reply.text}`);
    throw Object.assign(error, { status: reply.status });
  }

  async #discover() {
    const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
    this.#types.clear();
    const lists = await Promise.all(['/api', '/apis'].map((root) => this.request('GET', root, undefined, { accept })));
    for (const { metadata, versions } of lists.flatMap(({ body }) => body.items)) {
      for (const { version, resources = [] } of versions) {
        for (const { resource, responseKind, scope } of resources) {
          const type = { group: metadata.name ?? '', version, plural: resource, namespaced: scope === 'Namespaced' };
          for (const key of [responseKind?.kind, `${responseKind?.kind}.${type.group}`]) {
            if (!this.#types.has(key)) this.#types.set(key, type);
          }
        }
      }
    }
  }

  async path(kind: string, name = '', namespace = '', version?: string) {
    const { group, plural, namespaced, ...served } = await eventually(
      async () => this.#types.get(kind) ?? this.#discover().then(() => this.#types.get(kind)),
      { timeoutMs: 20_000, intervalMs: 250 },
    ).catch((cause) => Promise.reject(new Error(`the server does not serve ${kind}`, { cause })));
    if (namespaced && name && !namespace) throw new Error(`${kind} ${name} needs a namespace`);
    const steps = [group ? `apis/${group}` : 'api', version ?? served.version];
    if (namespaced && namespace) steps.push('namespaces', namespace);
    return `/${[...steps, plural, encodeURIComponent(name)].filter(Boolean).join('/')}`;
  }

  /** The live object, or undefined. */
  async get(kind: string, name: string, namespace?: string) {
    return this.#must('GET', await this.path(kind, name, namespace)).catch(unlessMissing);
  }

  async list(kind: string, namespace?: string, labelSelector = '') {
    const path = await this.path(kind, '', namespace);
    return (await this.#must('GET', `${path}?${new URLSearchParams({ labelSelector })}`)).items;
  }

  /** A forced server-side apply. A CRD is waited for until it is served. */
  async apply(object, { manager = 'test', namespace = object.metadata.namespace } = {}) {
    const [version, group = ''] = object.apiVersion.split('/').reverse();
    const path = await this.path(`${object.kind}.${group}`, object.metadata.name, namespace, version);
    const live = await this.#must('PATCH', `${path}?force=true&fieldManager=${manager}`, object, 'apply-patch+yaml');
    if (object.kind === 'CustomResourceDefinition') await this.path(`${object.spec.names.kind}.${object.spec.group}`);
    return live;
  }

  /** By default a hand edit: a merge patch under kubectl's field manager. A list is a JSON patch. */
  async patch(kind: string, name: string, namespace: string, patch, options = {}) {
    const { manager = 'kubectl-patch', type = Array.isArray(patch) ? 'json' : 'merge', subresource } = options;
    const path = (await this.path(kind, name, namespace)) + (subresource ? `/${subresource}` : '');
    return this.#must('PATCH', `${path}?fieldManager=${manager}`, patch, PATCH_TYPES[type]);
  }

  /** Plays the controller. `status` may be a function of the live object. */
  async setStatus(kind: string, name: string, namespace: string, status) {
    const value = typeof status === 'function' ? status(await this.get(kind, name, namespace)) : status;
    return this.patch(kind, name, namespace, { status: value }, { manager: 'controller', subresource: 'status' });
  }

  /** Overrules the simulated kubelet: ends the pods of a Job that hangs, say, or crashes those that were ready. */
  async setPods(namespace: string, labelSelector: string, state: PodState) {
    const running = async () => {
      const pods = await this.list('Pod', namespace, labelSelector);
      const found = pods.filter(({ status }) => !['Succeeded', 'Failed'].includes(status.phase));
      return found.length > 0 && found.every(({ status }) => status.conditions) && found;
    };
    for (const pod of await eventually(running)) {
      await this.setStatus('Pod', pod.metadata.name, namespace, podStatus(pod, state));
    }
  }

  async delete(kind: string, name: string, namespace?: string) {
    const options = { propagationPolicy: 'Background' };
    await this.#must('DELETE', await this.path(kind, name, namespace), options).catch(unlessMissing);
  }

  /** Its stdout; throws unless it succeeds. */
  kubectl(args: string[], input?: string) {
    return mustRun('kubectl', ['--kubeconfig', this.kubeconfig, ...args], { input });
  }

  async createNamespace(name = unique('ns')) {
    await this.apply(namespaceManifest(name));
    if (this.info.controllers) await eventually(() => this.get('ServiceAccount', 'default', name));
    return name;
  }

  /** Writes a kubeconfig for this server. The fields go into its one `cluster`, `user` and `context`. */
  writeKubeconfig({ cluster = {}, user = {}, context = {} }, file = join(tempDir(), 'kubeconfig')) {
    const server = { server: this.server, 'certificate-authority': this.info.caFile, ...cluster };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      clusters: [{ name: 'test', cluster: server }],
      users: [{ name: 'test', user }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', ...context } }],
    };
    writeFileSync(file, JSON.stringify(config));
    return file;
  }

  #login({ name, token }) {
    const kubeconfig = this.writeKubeconfig({ user: { token } });
    return { name, token, kubeconfig, events: followAudit(this.info.auditLog, name) };
  }

  /** A new superuser: `name`, `token`, `kubeconfig`, and `events()` from the audit log. */
  superuser() {
    return this.#login(claimUser(this.info, 'site'));
  }

  /** A new user with just these rights: see `grant`. */
  async user(rights = {}) {
    const login = this.#login(claimUser(this.info, 'user'));
    await this.grant({ kind: 'User', name: login.name }, rights);
    return login;
  }

  /** A ServiceAccount, made if need be, logged in with a real token. */
  async serviceAccount(namespace: string, name: string, rights = {}) {
    const path = await this.path('ServiceAccount', name, namespace);
    if (!(await this.get('ServiceAccount', name, namespace))) {
      await this.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } });
    }
    await this.grant({ kind: 'ServiceAccount', name, namespace }, rights);
    const { status } = await this.#must('POST', `${path}/token`, { spec: {} });
    return this.#login({ name: `system:serviceaccount:${namespace}:${name}`, token: status.token });
  }

  /** Binds RBAC rules, `{cluster: [rule], namespaces: {name: [rule]}}`, and waits until they count. */
  async grant(subject, { cluster, namespaces = {} }) {
    const apiVersion = 'rbac.authorization.k8s.io/v1';
    const user = subject.namespace ? `system:serviceaccount:${subject.namespace}:${subject.name}` : subject.name;
    for (const [namespace, rules] of [...(cluster ? [[undefined, cluster]] : []), ...Object.entries(namespaces)]) {
      const kind = namespace ? 'Role' : 'ClusterRole';
      const metadata = { name: unique('rights'), namespace };
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind, name: metadata.name };
      await this.apply({ apiVersion, kind, metadata, rules });
      await this.apply({ apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects: [subject] });
      const [{ verbs, apiGroups, resources, resourceNames }] = rules;
      const asked = {
        namespace,
        verb: verbs[0],
        group: apiGroups[0],
        resource: resources[0],
        name: resourceNames?.[0],
      };
      const review = { spec: { user, resourceAttributes: asked } };
      const reviews = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
      await eventually(async () => (await this.#must('POST', reviews, review)).status.allowed);
    }
  }
}

function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

const shared = [];

/** One of the two shared servers that have no controllers. Keep to names of your own on it. */
export function sharedCluster(index: 0 | 1 = 0): Cluster {
  shared[index] ??= new Cluster(inject('servers')[index]);
  return shared[index];
}

/**
 * The shared server on which workloads really roll out. A word in a pod's image decides its fate: `crash` or `fail`,
 * `nopull`, `hang` (a Job's pod never ends), `slowN` (N seconds). Any other pod gets ready, or succeeds.
 */
export function clusterWithControllers(): Cluster {
  const info = inject('servers').find(({ controllers }) => controllers);
  if (!info) throw new Error(NO_CONTROLLER_MANAGER);
  shared[2] ??= new Cluster(info);
  return shared[2];
}

/** An empty server that the test may restart or break. It costs several seconds. Takes the sandbox's options. */
export async function privateCluster(options = {}) {
  const { sandbox, info } = await startServer(options);
  defer(sandbox.stop);
  return Object.assign(new Cluster(info), { restartApiServer: sandbox.restartApiServer, stop: sandbox.stop });
}
