import { service, testVerdicts } from '../objects.js';

testVerdicts({
  healthy: [
    ['a ClusterIP Service', service({}, { type: 'ClusterIP' })],
    [
      'a load balancer with an address',
      service({ loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } }, { type: 'LoadBalancer' }),
    ],
  ],
  progressing: [['a load balancer with no address', service({}, { type: 'LoadBalancer' }), 'no address']],
});
