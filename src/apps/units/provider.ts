import type { Settings } from '../../config/settings.js';
import type { TreeSettings } from '../../config/tree.js';
import type { Provider } from '../types.js';
import type { Tool } from './types.js';

/** The provider for one tool's trees. Its code is loaded only for a config that has such a tree. */
export function treeProvider(name: TreeSettings['tool'], load: () => Promise<Tool>): Provider {
  const treesIn = ({ trees }: Settings): TreeSettings[] => trees.filter(({ tool }) => tool === name);
  return {
    appNoun: `a unit of a [${name}] tree`,
    use(settings) {
      const sources = treesIn(settings).map(({ source }) => source);
      return sources.length > 0 ? { sources, discoversApps: true, discoversClusters: false } : undefined;
    },
    async open(settings) {
      const [{ openLister }, tool] = await Promise.all([import('./lister.js'), load()]);
      return openLister(tool, treesIn(settings), settings.cacheDir);
    },
  };
}
