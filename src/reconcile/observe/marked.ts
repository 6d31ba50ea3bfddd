import { ApiError, type ApiType, type Discovery, hasStatus, type Reader } from '../../cluster/types.js';
import { FIELD_MANAGER, INSTANCE_LABEL, MARK } from '../../model/marks.js';
import { groupBy, remember } from '../../model/memo.js';
import { inParallel } from '../parallel.js';
import type { ObjectAddress } from './target.js';

interface MarkedObject extends ObjectAddress {
  uid: string;
  app: string;
  source: string;
}

/** Finds the objects that bear the marks of these apps. Where it may not list a kind everywhere, it tries `namespaces`. */
export type MarkedFinder = (discovery: Discovery, apps: string[], namespaces: string[]) => Promise<MarkedObject[]>;

type ByApp = Map<string, MarkedObject[]>;

/** It lists every kind that the cluster has, so it is only for an app whose inventory is lost. Serves one pass. */
export function createMarkedFinder(reader: Reader, instance: string): MarkedFinder {
  const lists = new Map<string, Promise<ByApp | 'forbidden'>>();

  async function read(type: ApiType, within: string): Promise<ByApp> {
    const { group, version, kind, plural } = type;
    const found: MarkedObject[] = [];
    const query = { namespace: within, labelSelector: `${INSTANCE_LABEL}=${instance}` };
    for await (const page of reader.listMetadata(type, query)) {
      for (const { name, namespace = '', uid = '', annotations = {}, managedFields } of page.items) {
        // Controllers copy marks to what they make; only a write of ours leaves our field manager.
        if (!managedFields?.some(({ manager }) => manager === FIELD_MANAGER)) continue;
        const [app = '', source = ''] = [annotations[MARK.app], annotations[MARK.source]];
        found.push({ group, version, kind, plural, namespace, name, uid, app, source });
      }
    }
    return groupBy(found, ({ app }) => app);
  }

  function list(type: ApiType, namespace: string): Promise<ByApp | 'forbidden'> {
    return remember(lists, `${type.group}/${type.plural}/${namespace}`, () =>
      read(type, namespace).catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
        // A kind whose CRD has just gone, or whose webhook is down, must not fail the app.
        return hasStatus(error, 403) ? 'forbidden' : new Map();
      }),
    );
  }

  return async (discovery, apps, namespaces) => {
    const types = discovery.listable.filter(
      (type) => discovery.preferred(type.group, type.kind) === type && !discovery.unavailable(type.group),
    );
    const listed = await inParallel(types, async (type) => {
      const everywhere = await list(type, '');
      if (everywhere !== 'forbidden' || !type.namespaced) return [everywhere];
      return Promise.all(namespaces.map((namespace) => list(type, namespace)));
    });
    return listed.flat().flatMap((byApp) => (byApp === 'forbidden' ? [] : apps.flatMap((app) => byApp.get(app) ?? [])));
  };
}
