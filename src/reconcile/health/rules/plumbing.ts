import { at, listAt, objectAt, stringAt } from '../../../model/json.js';
import { condition, explain, failed, HEALTHY, type HealthRule, progressing } from '../verdict.js';

export const service: HealthRule = {
  kinds: ['Service'],
  assess: (resource) =>
    stringAt(resource, 'spec', 'type') === 'LoadBalancer' &&
    listAt(resource, 'status', 'loadBalancer', 'ingress').length === 0
      ? progressing('its load balancer has no address')
      : HEALTHY,
};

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

export const customResourceDefinition: HealthRule = {
  kinds: ['CustomResourceDefinition.apiextensions.k8s.io'],
  assess(resource) {
    const clash = condition(resource, 'NamesAccepted', 'False');
    if (clash) return failed(explain(clash, 'its names are taken'));
    if (condition(resource, 'Established', 'True')) return HEALTHY;
    return progressing(explain(condition(resource, 'Established'), 'it is not established'));
  },
};

export const apiService: HealthRule = {
  kinds: ['APIService.apiregistration.k8s.io'],
  assess: (resource) =>
    condition(resource, 'Available', 'True')
      ? HEALTHY
      : progressing(explain(condition(resource, 'Available'), 'it is not available')),
};
