import { describe, expect, it } from 'vitest';
import { leavesOf, overlay, owns, prune, split, union } from '../../../src/reconcile/plan/field-set.js';

const TCP = 'k:{"port":53,"protocol":"TCP"}';
const UDP = 'k:{"port":53,"protocol":"UDP"}';
const live = {
  ports: [
    { port: 53, protocol: 'UDP', name: 'udp' },
    { port: 53, protocol: 'TCP', name: 'tcp' },
  ],
  args: ['a', 'b'],
};
const item = { '.': {}, 'f:port': {}, 'f:protocol': {}, 'f:name': {} };
const both = { 'f:ports': { [TCP]: item, [UDP]: item }, 'f:args': {} };

describe('a field set', () => {
  it('finds list items by their keys, and covers all of a list that it owns whole', () => {
    const set = { 'f:ports': { [TCP]: item }, 'f:args': {} };
    expect(
      [['ports', 1, 'name'], ['ports', 0, 'name'], ['args', 1], ['other']].map((path) => owns(set, live, path)),
    ).toEqual([true, false, true, false]);
    expect(leavesOf({ 'f:ports': { [TCP]: { 'f:name': {} } } }, live)).toEqual([['ports', 1, 'name']]);
  });

  it('keeps a node that is a leaf in one set and a parent in another', () => {
    expect(union([{ 'f:a': {} }, { 'f:a': { 'f:b': {} } }])).toEqual({ 'f:a': { '.': {}, 'f:b': {} } });
  });

  it('leaves a map with whoever keeps a key in it', () => {
    const set = { 'f:map': { '.': {}, 'f:kept': {}, 'f:taken': {} } };
    expect(split(set, { map: { kept: 1, taken: 2 } }, (path) => path[1] === 'kept')).toEqual({
      kept: { 'f:map': { '.': {}, 'f:kept': {} } },
      rest: { 'f:map': { 'f:taken': {} } },
    });
  });

  it('drops what the body no longer sets, taking a port with no protocol as TCP', () => {
    expect(prune(live, both, undefined, { ports: [{ port: 53 }] })).toEqual({ ports: [{ port: 53 }] });
    expect(prune(live, both, undefined, { ports: [{ port: 53, name: 'x' }] }).ports[0].name).toBe('tcp');
  });

  it('does not drop what another manager holds too', () => {
    expect(prune(live, both, { 'f:ports': { [UDP]: item } }, {})).toEqual({ ports: [live.ports[0]] });
  });

  it('merges keyed lists by key and replaces atomic ones', () => {
    expect(overlay(live, { ports: [{ port: 53, name: 'new' }], args: ['c'] }, both)).toEqual({
      ports: [{ port: 53, protocol: 'TCP', name: 'new' }, live.ports[0]],
      args: ['c'],
    });
  });
});
