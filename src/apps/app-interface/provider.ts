import type { AppInterfaceSettings } from '../../config/app-interface.js';
import type { Provider } from '../types.js';
import type { AppInterface } from './index.js';

/** Apart from index.ts, so that the rest of this folder is loaded only when config.toml has `[app_interface]`. */
export const appInterfaceProvider: Provider<AppInterface> = {
  appNoun: 'an app-interface integration',
  use: ({ appInterface }) =>
    appInterface && { sources: [appInterface.source], discoversApps: true, discoversClusters: true },
  async open({ appInterface }) {
    const { AppInterface } = await import('./index.js');
    return new AppInterface(appInterface as AppInterfaceSettings);
  },
};
