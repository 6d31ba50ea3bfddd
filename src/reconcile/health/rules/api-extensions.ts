import { condition, explain, failed, HEALTHY, type HealthRule, progressing } from '../verdict.js';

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
