import { expect, it } from 'vitest';
import { loadSettings } from '../../../src/config/load.js';
import { createLogger } from '../../../src/log/logger.js';
import { openCatalog } from '../../../src/sync/catalog.js';
import { runPass } from '../../../src/sync/pass.js';
import { openSession } from '../../../src/sync/session.js';
import { createSite, defer, sharedCluster, writes } from '../../support/index.js';

/** One `sync` in this process, which costs a tenth of a CLI run. Like a CLI run, it starts with nothing unless given `memory`. */
export async function syncInProcess(site, { memory, ...options } = {}) {
  const events = site.record();
  let said = '';
  const log = await createLogger('trace', (line) => {
    said += line;
  });
  const session = openSession({ settings: await loadSettings(site.configFile), log, command: 'sync', memory });
  try {
    const catalog = await openCatalog(session, { ref: options.ref });
    const outcome = await runPass(session, catalog, { dryRun: false, ...options });
    const changes = outcome.apps.flatMap((app) => app.changes);
    const errors = [outcome, ...outcome.apps].flatMap((part) => part.errors);
    const place = ({ namespace }) => (namespace && namespace !== site.namespace ? `${namespace}/` : '');
    const actions = changes.map((change) => `${change.action} ${change.kind} ${place(change)}${change.name}`).sort();
    site.said += said + JSON.stringify(outcome);
    if (options.dryRun) expect(writes(events()), 'writes in a dry run').toEqual([]);
    return { ...outcome, changes, errors, actions, events: events() };
  } finally {
    await session.close();
  }
}

/** Real writes to anything but trueup's own state. */
export function appWrites(site, events) {
  const isState = ({ objectRef }) => [objectRef.namespace, objectRef.name].includes(site.stateNamespace);
  return writes(events).filter((event) => !isState(event));
}

const diffs = ({ changes }) => Object.fromEntries(changes.map(({ kind, name, diff }) => [`${kind} ${name}`, diff]));

/** Objects that every test on the server would otherwise see, or compete with, for the rest of the run. */
const SHARED_KINDS = [
  'CustomResourceDefinition',
  'APIService',
  'Service',
  'ValidatingWebhookConfiguration',
  'MutatingWebhookConfiguration',
];

export async function createStory({ app = {}, config = {}, cluster = sharedCluster(1) } = {}) {
  const site = await createSite({ clusters: { lab: cluster }, app, config });
  const ns = site.namespace;
  const litter = new Map();
  const tidyAway = (objects) => {
    for (const object of objects) {
      if (SHARED_KINDS.includes(object?.kind)) litter.set(`${object.kind}/${object.metadata.name}`, object);
    }
    return objects;
  };
  defer(async () => {
    for (const { kind, metadata } of litter.values())
      await cluster.delete(kind, metadata.name, metadata.namespace ?? ns);
  });
  let committed = false;

  const story = {
    site,
    cluster,
    ns,
    /** An API group of its own. */
    group: `${ns}.example.com`,
    get: site.get,
    tidyAway,
    sync: (options) => syncInProcess(site, options),
    preview: (options) => syncInProcess(site, { ...options, dryRun: true }),
    patch: (kind, name, patch, options) => cluster.patch(kind, name, ns, patch, options),

    /** Someone else's server-side apply. */
    async apply(object, manager = 'some-operator') {
      tidyAway([object]);
      return cluster.apply(object, { manager, namespace: object.metadata.namespace ?? ns });
    },

    /** A client-side `kubectl apply`. */
    async kubectlApply(...items) {
      tidyAway(items);
      await cluster.kubectl(
        ['apply', '-n', ns, '--validate=false', '-f', '-'],
        JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      );
    },

    /** Makes these objects, or these files, the whole app. */
    commit(content) {
      const files = Array.isArray(content) ? { 'app.yaml': content } : content;
      tidyAway(Object.values(files).flat());
      const entries = Object.entries(files).map(([name, value]) => [`app/${name}`, value]);
      const revision = site.commit({ ...(committed && { app: null }), ...Object.fromEntries(entries) });
      committed = true;
      return revision;
    },

    /** Sets the scene: commits and syncs. */
    async given(content) {
      story.commit(content);
      expect((await story.sync()).errors).toEqual([]);
    },

    /** The preview and the apply agree, nothing else is deleted, and nothing is left to do. Gives the preview. */
    async converges(content) {
      if (content) story.commit(content);
      const preview = await story.preview();
      expect(preview.errors, 'errors in the preview').toEqual([]);
      const real = await story.sync();
      expect(real.errors, 'errors in the apply').toEqual([]);
      expect(real.actions, 'what was applied, against its preview').toEqual(preview.actions);
      expect(diffs(real)).toEqual(diffs(preview));
      const doomed = preview.changes.filter(({ action }) => ['delete', 'replace', 'hook'].includes(action));
      for (const { verb, objectRef } of appWrites(site, real.events)) {
        if (verb === 'delete') expect(doomed.map(({ name }) => name)).toContain(objectRef.name);
      }
      const after = await story.preview({ deep: true });
      expect([...after.errors, ...after.actions], 'what is left after a sync').toEqual([]);
      return preview;
    },

    /** The preview and the apply both fail with these words, and nothing is touched. */
    async rejects(content, words) {
      if (content) story.commit(content);
      for (const run of [story.preview, story.sync]) {
        const { ok, errors, events } = await run();
        const said = errors.map(({ source, message }) => `${source}: ${message}`).join('\n');
        expect(said, run === story.sync ? 'the apply' : 'the preview').toMatch(words);
        expect(ok).toBe(false);
        expect(appWrites(site, events).map(({ requestURI }) => requestURI)).toEqual([]);
      }
    },
  };
  return story;
}

/** A test with a site of its own. */
export function story(name: string, play, options?) {
  it(name, async () => play(await createStory(options)));
}
