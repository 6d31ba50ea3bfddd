import { all, gateway, httpRoute, route, says, testVerdicts } from '../objects.js';

testVerdicts({
  healthy: [
    ['an admitted Route', route({ ingress: [says('Admitted', 'True')] })],
    [
      'an accepted HTTPRoute that a former parent still reports on',
      httpRoute({ parents: [says('Accepted', 'False', { observedGeneration: 1 }), says('Accepted', 'True')] }),
    ],
    [
      'a Gateway whose listeners are programmed',
      gateway({ ...says('Programmed', 'True'), listeners: [says('Programmed', 'True')] }),
    ],
  ],
  progressing: [
    ['a Route that no router has seen', route({}), 'no router'],
    ['a rejected Route', route({ ingress: [says('Admitted', 'False', { reason: 'HostAlreadyClaimed' })] }), 'Claimed'],
    ['a new HTTPRoute', httpRoute(undefined), 'not seen'],
    [
      'an HTTPRoute that was accepted a generation ago',
      httpRoute({ parents: [says('Accepted', 'True', { observedGeneration: 1 })] }),
      'not seen',
    ],
    [
      'an HTTPRoute with no backend',
      httpRoute({ parents: [all({ Accepted: 'True', ResolvedRefs: 'False' })] }),
      'ResolvedRefs',
    ],
    [
      'a Gateway with a broken listener',
      gateway({ ...says('Programmed', 'True'), listeners: [{ name: 'https', ...says('ResolvedRefs', 'False') }] }),
      'listener https',
    ],
  ],
});
