import { at, listAt } from '../../../model/json.js';
import { owns } from '../field-set.js';
import { isOursOrYields } from '../managers.js';
import type { Quirk } from './types.js';

const CLUSTER_IP = ['spec', 'clusterIP'];

/** The server keeps any address that an update leaves out. For a real one that is welcome; `None` makes another kind of Service. */
export const leavesHeadless: Quirk = {
  name: 'a headless Service cannot be given an address',
  kinds: /^Service$/,
  keptInSilence(body, live) {
    const asksForAny = !at(body, ...CLUSTER_IP) && listAt(body, 'spec', 'clusterIPs').length === 0;
    if (at(live, ...CLUSTER_IP) !== 'None' || !asksForAny || at(body, 'spec', 'type') === 'ExternalName') return [];
    const others = live.metadata.managedFields?.filter((entry) => !isOursOrYields(entry));
    return others?.some(({ fieldsV1 }) => owns(fieldsV1, live, CLUSTER_IP)) ? [] : [CLUSTER_IP, ['spec', 'clusterIPs']];
  },
};
