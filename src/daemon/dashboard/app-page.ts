import { changeFor } from '../disclosure.js';
import type { Viewer } from '../http/viewer.js';
import { statusFor, visibleRecords } from '../status.js';
import type { AppRecord, AppStore } from '../store.js';
import { ranked, rowOf, someOf } from './row.js';
import type { AppPage, Some } from './wire.js';

const MOST_RELATIVES = 20;

export function appPageOf(record: AppRecord, store: AppStore, viewer: Viewer): AppPage {
  const { outcome: app, led, lastApplied, drift } = record;
  const visible = visibleRecords(store, viewer);
  const relatives = (isOne: (other: AppRecord) => boolean): Some =>
    someOf(
      visible.filter(isOne).map((other) => ranked(other, store)),
      store,
      viewer,
      MOST_RELATIVES,
    );
  const parentRef = store.definition(app)?.parent;
  const parent = parentRef && viewer.canSee(parentRef) ? store.get(parentRef) : undefined;
  const status = statusFor(record, store, viewer);
  return {
    status,
    led,
    lastApplied: lastApplied && { ...lastApplied, changes: lastApplied.changes.map((each) => changeFor(viewer, each)) },
    drift: drift.map((each) => changeFor(viewer, each)),
    row: rowOf(status),
    siblings: relatives(({ outcome }) => outcome.name === app.name),
    parent: parent && rowOf(statusFor(parent, store, viewer)),
    children: relatives(({ outcome }) => {
      const itsParent = store.definition(outcome)?.parent;
      return itsParent?.name === app.name && itsParent.cluster === app.cluster;
    }),
    mayReadLogs: viewer.mayReadLogs(app),
  };
}
