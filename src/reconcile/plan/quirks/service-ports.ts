import { at, type Json, listAt } from '../../../model/json.js';
import { owns } from '../field-set.js';
import { isOursOrYields } from '../managers.js';
import type { Quirk } from './types.js';

const nameOf = (port: Json): Json => at(port, 'name') ?? '';
const numberOf = (port: Json): string => `${at(port, 'port')}/${at(port, 'protocol') ?? 'TCP'}`;

/** An apply tells ports apart by number, so another manager's old port would stay and clash with the new one's name. */
export const renumberedPort: Quirk = {
  name: 'a port that someone else made is renumbered by a patch first',
  kinds: /^Service$/,
  helper(body, live) {
    const wanted = listAt(body, 'spec', 'ports');
    const strangers = (live.metadata.managedFields ?? []).filter((entry) => !isOursOrYields(entry));
    const ports = listAt(live, 'spec', 'ports');
    const renumbered = ports.map((port, i) => {
      const stays = wanted.some((other) => numberOf(other) === numberOf(port));
      const held = strangers.some((entry) => owns(entry.fieldsV1, live, ['spec', 'ports', i]));
      return (held && !stays && wanted.find((other) => nameOf(other) === nameOf(port))) || port;
    });
    if (renumbered.every((port, i) => port === ports[i])) return undefined;
    return { patch: { spec: { ports: renumbered } }, note: 'A patch renumbers its ports first.' };
  },
};
