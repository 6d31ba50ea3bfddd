import { serialize } from '../manifest/json.js';
import { at, type JsonObject, stringAt } from '../model/json.js';
import { apiVersionOf, type Resource } from '../model/resource.js';
import type { Access } from './access/types.js';
import { EXPECT_TEXT, expectDiscovery, expectField, expectList, expectObject } from './answers.js';
import { cacheDiscovery, discover, type SharedDiscovery } from './discovery.js';
import { acceptMetadata, listPages, type Read } from './list.js';
import { isAddressable, objectPath, withQuery } from './paths.js';
import type { Requester } from './transport/requester.js';
import type { ApiRequest, Expectation } from './transport/round-tripper.js';
import {
  type Answer,
  type ApiType,
  type Client,
  type ClientView,
  hasStatus,
  type Target,
  type Write,
} from './types.js';
import { watch } from './watch.js';
import { requestOf } from './writes.js';

const PAGE_SIZE = 500;
const METADATA_PAGE_SIZE = 2000;

export function createClient(requester: Requester, access: Access, agent: string, shared: SharedDiscovery): Client {
  function readerFor(view: ClientView, expected: Expectation): Read {
    return async (path, accept) => (await requester.request({ method: 'GET', path, accept, expected }, view)).value;
  }
  // What the server serves is the same for every user, so all views share one answer.
  const discovery = cacheDiscovery(() =>
    discover((path, accept) => readerFor({ agent, urgent: true }, expectDiscovery(path))(path, accept), shared),
  );

  function clientFor(view: ClientView): Client {
    const listerOf = (type: ApiType): Read => readerFor(view, expectList(type, discovery));
    async function write(what: Write, dryRun: boolean): Promise<Answer> {
      const expected = expectObject(what.target, what.verb, discovery);
      const { value, warnings } = await requester.request({ expected, ...requestOf(what, dryRun) }, view);
      return { object: value as Resource, warnings };
    }

    return {
      server: requester.roundTripper.server,
      defaultNamespace: access.namespace,
      discover: discovery,
      serverVersion: async () =>
        stringAt(await readerFor(view, expectField('gitVersion'))('/version'), 'gitVersion') ?? '',
      async get(target) {
        // No object can have such a name.
        if (!isAddressable(target.name)) return undefined;
        try {
          return (await readerFor(view, expectObject(target, 'get', discovery))(objectPath(target))) as Resource;
        } catch (error) {
          if (hasStatus(error, 404)) return undefined;
          throw error;
        }
      },
      async *list(type, query = {}) {
        const [apiVersion, { kind }] = [apiVersionOf(type), type];
        for await (const page of listPages(listerOf(type), type, query, { limit: query.pageSize ?? PAGE_SIZE })) {
          yield { ...page, items: page.items.map((item: JsonObject) => ({ apiVersion, kind, ...item }) as Resource) };
        }
      },
      async *listMetadata(type, query = {}) {
        const accept = acceptMetadata('PartialObjectMetadataList');
        for await (const page of listPages(listerOf(type), type, query, {
          limit: query.pageSize ?? METADATA_PAGE_SIZE,
          accept,
        })) {
          yield { ...page, items: page.items.map(({ metadata }) => metadata) };
        }
      },
      watch: (type, options) => watch(requester, view, type, options),
      async can(verb, target) {
        const review = { ...accessReview(verb, target), expected: expectField('spec') };
        return at((await requester.request(review, view)).value, 'status', 'allowed') === true;
      },
      async log(pod, query) {
        const path = withQuery(`${objectPath(pod)}/log`, { ...query });
        return stringAt(await readerFor(view, EXPECT_TEXT)(path, '*/*'), 'text') ?? '';
      },
      dryRun: (what) => write(what, true),
      send: (what) => write(what, false),
      view: (options) => clientFor(narrow(view, options)),
      close: async () => requester.close(),
    };
  }
  return clientFor({ agent });
}

function narrow(outer: ClientView, inner: ClientView): ClientView {
  return {
    as: inner.as ?? outer.as,
    agent: inner.agent ?? outer.agent,
    urgent: inner.urgent ?? outer.urgent,
    priority: inner.priority ?? outer.priority,
    timeoutMs: inner.timeoutMs ?? outer.timeoutMs,
    patience: inner.patience ?? outer.patience,
    fence() {
      outer.fence?.();
      inner.fence?.();
    },
  };
}

function accessReview(verb: string, { type, namespace, name }: Target): ApiRequest {
  const asked = { verb, group: type.group, resource: type.plural, namespace: type.namespaced ? namespace : '', name };
  const review = {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SelfSubjectAccessReview',
    spec: { resourceAttributes: asked },
  };
  return {
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: () => serialize(review),
  };
}
