import { isObject, type Json, type JsonObject, listAt, stringAt } from '../../../model/json.js';
import { describeCondition, HEALTHY, type HealthRule, lags, NOT_SEEN, progressing } from '../verdict.js';
import { byConditions } from './conditions.js';

// One of these being False means progressing, not failed: the missing backend, certificate or gateway may be on its way.
const GOALS = ['Admitted', 'Accepted', 'ResolvedRefs', 'Programmed'];

const goalsOf = (report: Json): JsonObject[] =>
  listAt(report, 'conditions')
    .filter(isObject)
    .filter(({ type }) => GOALS.includes(String(type)));

const isUnmet = ({ status }: JsonObject): boolean => status !== 'True';

export const openShiftRoute: HealthRule = {
  kinds: ['Route.route.openshift.io'],
  assess(resource) {
    const goals = listAt(resource, 'status', 'ingress').flatMap(goalsOf);
    if (goals.length === 0) return progressing('no router has admitted it');
    const unmet = goals.find(isUnmet);
    return unmet ? progressing(describeCondition(unmet)) : HEALTHY;
  },
};

export const gatewayRoute: HealthRule = {
  kinds: ['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute', 'BackendTLSPolicy'].map(
    (kind) => `${kind}.gateway.networking.k8s.io`,
  ),
  assess(resource) {
    // A parent that was removed from the spec may leave its old conditions in the status.
    const goals = [...listAt(resource, 'status', 'parents'), ...listAt(resource, 'status', 'ancestors')]
      .flatMap(goalsOf)
      .filter((goal) => !lags(resource, goal));
    if (goals.length === 0) return NOT_SEEN;
    const unmet = goals.find(isUnmet);
    return unmet ? progressing(describeCondition(unmet)) : HEALTHY;
  },
};

export const gateway: HealthRule = {
  kinds: ['Gateway.gateway.networking.k8s.io'],
  assess(resource) {
    const whole = byConditions(resource);
    if (whole.health !== 'healthy') return whole;
    for (const listener of listAt(resource, 'status', 'listeners')) {
      const unmet = goalsOf(listener).find(isUnmet);
      if (unmet) return progressing(`listener ${stringAt(listener, 'name')}: ${describeCondition(unmet)}`);
    }
    return HEALTHY;
  },
};
