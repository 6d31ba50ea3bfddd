import { at, objectAt } from '../../../model/json.js';
import { explain, failed, HEALTHY, type HealthRule, progressing } from '../verdict.js';

export const volume: HealthRule = {
  kinds: ['PersistentVolumeClaim', 'PersistentVolume'],
  assess(resource) {
    const status = objectAt(resource, 'status');
    if (status?.phase === 'Lost') return failed('its volume is lost');
    if (status?.phase === 'Failed') return failed(explain(status, 'it could not be reclaimed'));
    return (status?.phase ?? 'Pending') === 'Pending' ? progressing('it is not bound') : HEALTHY;
  },
};

export const snapshot: HealthRule = {
  kinds: ['VolumeSnapshot.snapshot.storage.k8s.io', 'VolumeSnapshotContent.snapshot.storage.k8s.io'],
  // Its controller tries again after an error.
  assess: (resource) =>
    at(resource, 'status', 'readyToUse') === true
      ? HEALTHY
      : progressing(explain(objectAt(resource, 'status', 'error'), 'it is not ready to use')),
};
