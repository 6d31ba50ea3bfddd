import { entriesOf, isObject, type JsonObject, setOwn } from '../../../model/json.js';
import { TrueupError } from '../../../model/problem.js';
import { union } from '../field-set.js';
import type { Quirk } from './types.js';

/** Nobody owns the `data` that the server makes of `stringData`, so a key removed there would stay for ever. */
export const secretData: Quirk = {
  name: 'stringData becomes data',
  kinds: /^Secret$/,
  respell: ({ 'f:stringData': keys, ...rest }) => (keys ? union([rest, { 'f:data': keys }]) : rest),
  normalise({ stringData, data, ...rest }) {
    const merged: JsonObject = {};
    for (const [field, map] of Object.entries({ data, stringData })) {
      // Checked here, because the server's own complaint quotes the value.
      if (map !== undefined && map !== null && !isObject(map))
        throw new TrueupError('invalid', `${field} must be a map of keys to strings`);
      for (const [key, value] of entriesOf(map ?? undefined)) {
        if (value !== null && typeof value !== 'string')
          throw new TrueupError('invalid', `${field}.${key} must be a string: put its value in quotes`);
        setOwn(merged, key, field === 'data' ? (value ?? '') : Buffer.from(value ?? '').toString('base64'));
      }
    }
    return Object.keys(merged).length > 0 ? { ...rest, data: merged } : rest;
  },
};
