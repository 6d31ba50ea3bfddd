import { readFileSync } from 'node:fs';
import { createSite, sharedCluster } from '../../support/index.js';
import { EVERY_INTEGRATION, FIXTURE, SECRETS } from './fixture.js';

/**
 * The fixture on the two shared servers, reached by automation tokens. Its namespaces and accounts get a suffix, so
 * that sites can share the servers. `keep` picks the files.
 */
export async function createFixtureSite(keep = /./) {
  const clusters = { dev: sharedCluster(0), prod: sharedCluster(1) };
  const site = await createSite({ clusters, app: false });
  const own = (name) => `${name}-${site.name.slice(-8)}`;
  const files = {};
  for (const [path, text] of Object.entries(FIXTURE).filter(([path]) => keep.test(path))) {
    files[path] = text
      .replace(/https:\/\/api\.(dev|prod)\.\S+/, (_, name) => clusters[name].server)
      .replace(/(?<=^name: )(shop|edge|tools)$|(?<=serviceaccount: )tools|(?<=_username: )\w+/gm, own);
  }
  const tokens = Object.entries(clusters).map(([name, { server, info }]) => [
    `clusters/${name}`,
    { server, token: site.logins[name].token, ca: readFileSync(info.caFile, 'utf8') },
  ]);
  site.configure({
    clusters: undefined,
    app_interface: { state_namespace: site.stateNamespace, integrations: EVERY_INTEGRATION },
    secrets: { ...SECRETS, ...Object.fromEntries(tokens) },
  });
  site.commit(files);
  return Object.assign(site, clusters, {
    own,
    files,
    shop: own('shop'),
    /** Commits changes that `edit` and `append` made to `files`. */
    change(...changes) {
      const all = Object.assign({}, ...changes);
      Object.assign(files, all);
      return site.commit(all);
    },
    /** Such as `dev create Secret shop/db`, without the suffix. */
    actionsOf: ({ apps }) =>
      apps
        .flatMap(({ cluster, changes }) =>
          changes.map(
            ({ action, kind, namespace, name }) =>
              `${cluster} ${action} ${kind} ${namespace ? `${namespace}/` : ''}${name}`,
          ),
        )
        .map((action) => action.replaceAll(own(''), ''))
        .sort(),
  });
}
