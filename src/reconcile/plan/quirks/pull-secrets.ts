import { equal, listAt, stringAt } from '../../../model/json.js';
import { withValue } from '../../../model/paths.js';
import type { Resource } from '../../../model/resource.js';
import type { Quirk } from './types.js';

const LIST = ['imagePullSecrets'];
export const DECLARED_PULL_SECRETS = 'trueup.dev/pull-secrets';

function namesIn(resource: Resource | undefined): string[] {
  return listAt(resource, ...LIST).map((entry) => stringAt(entry, 'name') ?? '');
}

/** The list has one owner at a time, yet platforms append to it. A mark records which entries came from git. */
export const sharedPullSecrets: Quirk = {
  name: 'appended pull secrets stay',
  kinds: /^ServiceAccount$/,
  adjust(body, { live, controllerOf, isHandEdited }) {
    const declared = namesIn(body);
    const before = live?.metadata.annotations?.[DECLARED_PULL_SECRETS]?.split(',');
    if (declared.length === 0 && !before) return undefined;
    const byHand = isHandEdited(LIST) && !controllerOf(LIST);
    const appended = namesIn(live).filter(
      // Where a hand edit hides who added what, only OpenShift's own entries can be told.
      (name) => !declared.includes(name) && !before?.includes(name) && (!byHand || name.includes('-dockercfg-')),
    );
    // With nothing declared the mark stays for as long as we hold the list, or dropping it would empty the list.
    const marked =
      declared.length + appended.length === 0
        ? body
        : withValue(body, ['metadata', 'annotations', DECLARED_PULL_SECRETS], declared.join(','));
    if (appended.length === 0) return { body: marked };
    const all = [...declared, ...appended];
    const names = equal(all.toSorted(), namesIn(live).toSorted()) ? namesIn(live) : all;
    return {
      body: withValue(
        marked,
        LIST,
        names.map((name) => ({ name })),
      ),
      pinned: true,
    };
  },
};
