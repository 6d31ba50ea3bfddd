import { apiService, crd, says, testVerdicts } from '../objects.js';

testVerdicts({
  healthy: [
    ['an established CRD', crd(says('Established', 'True'))],
    ['an available APIService', apiService(says('Available', 'True'))],
  ],
  progressing: [
    ['a new CRD', crd({}), 'not established'],
    [
      'an APIService with no backend',
      apiService(says('Available', 'False', { reason: 'ServiceNotFound' })),
      'ServiceNotFound',
    ],
  ],
  failed: [
    ['a CRD whose names are taken', crd(says('NamesAccepted', 'False', { reason: 'KindConflict' })), 'KindConflict'],
  ],
});
