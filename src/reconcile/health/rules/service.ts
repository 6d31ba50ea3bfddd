import { listAt, stringAt } from '../../../model/json.js';
import { HEALTHY, type HealthRule, progressing } from '../verdict.js';

export const service: HealthRule = {
  kinds: ['Service'],
  assess: (resource) =>
    stringAt(resource, 'spec', 'type') === 'LoadBalancer' &&
    listAt(resource, 'status', 'loadBalancer', 'ingress').length === 0
      ? progressing('its load balancer has no address')
      : HEALTHY,
};
