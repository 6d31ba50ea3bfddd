import { type Files, project } from '../../render/project.js';
import { URL } from './definitions.js';

/** A value that is no text becomes YAML documents. */
export function asFiles(files: Record<string, unknown>): Files {
  const documents = (value) =>
    [value]
      .flat()
      .map((each) => JSON.stringify(each, null, 1))
      .join('\n---\n');
  const entries = Object.entries(files).map(([name, value]) => [
    name,
    typeof value === 'string' || value === null ? value : documents(value),
  ]);
  return Object.fromEntries(entries);
}

/** A repository whose folder `root` is the tree `lab`, with no cluster. */
export function argoTree(files: Record<string, unknown>, config = '') {
  const repository = project(asFiles(files), `aliases = ["${URL}"]\n[argocd.lab]\npath = "root"\n${config}`);
  return {
    ...repository,
    commit: (changes) => repository.commit(asFiles(changes)),
    /** Every app by name, rendered. `error` is its first one, with its place. */
    async apps() {
      const { apps, errors } = await repository.list();
      if (errors.length > 0) throw new Error(errors[0].message);
      const render = async (app) => {
        const rendering = await app
          .resolve({})
          .then(({ render }) => render())
          .catch((error) => ({ resources: [], warnings: [], errors: [error] }));
        const [first] = rendering.errors;
        const names = rendering.resources
          .filter(({ sharedAs }) => !sharedAs)
          .map(({ resource }) => resource.metadata.name);
        return [app.name, { ...app, ...rendering, names, error: first && `${first.source}: ${first.message}` }];
      };
      return Object.fromEntries(await Promise.all(apps.map(render)));
    },
  };
}
