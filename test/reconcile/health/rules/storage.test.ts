import { claim, snapshot, testVerdicts, volume } from '../objects.js';

testVerdicts({
  healthy: [
    ['a bound claim', claim({ phase: 'Bound' })],
    ['a snapshot that is ready', snapshot({ readyToUse: true })],
    ['an available PersistentVolume', volume({ phase: 'Available' })],
  ],
  progressing: [
    ['a pending claim', claim({ phase: 'Pending' }), 'not bound'],
    ['a new snapshot', snapshot(undefined), 'not ready'],
    ['a snapshot that met an error', snapshot({ readyToUse: false, error: { message: 'no class' } }), 'no class'],
  ],
  failed: [
    ['a lost claim', claim({ phase: 'Lost' }), 'lost'],
    ['a volume that could not be reclaimed', volume({ phase: 'Failed' }), 'reclaimed'],
  ],
});
