import { all, helmRepository, says, testVerdicts, widget } from '../objects.js';

testVerdicts({
  healthy: [
    ['a custom resource with no status', widget(undefined)],
    ['a ready custom resource', widget(says('Ready', 'True'))],
    ['a custom resource whose conditions are malformed', widget({ conditions: [null, 'Ready'] })],
    ['a custom resource in a phase that tells nothing', widget({ phase: 'Running' })],
    ['a ready custom resource, whatever its phase', widget({ phase: 'Pending', ...says('Ready', 'True') })],
    ['an OCI HelmRepository, which Flux never reports on', helmRepository({ observedGeneration: -1 }, { type: 'oci' })],
  ],
  progressing: [
    ['a custom resource that is not ready', widget(says('Ready', 'False', { message: 'no issuer' })), 'no issuer'],
    [
      'a custom resource that was ready a generation ago',
      widget(says('Ready', 'True', { observedGeneration: 1 })),
      'not seen',
    ],
    ['a custom resource that is reconciling', widget(says('Reconciling', 'True')), 'Reconciling'],
    ['a custom resource that is not programmed', widget(says('Programmed', 'Unknown')), 'Programmed is Unknown'],
    ['a ready custom resource whose change was refused', widget(all({ Ready: 'True', Synced: 'False' })), 'Synced'],
    ['a custom resource that says NotReady', widget(says('NotReady', 'True')), 'NotReady'],
    ['a RabbitmqCluster with replicas down', widget(says('AllReplicasReady', 'False')), 'AllReplicasReady'],
    ['a custom resource in a phase of work', widget({ state: 'initializing' }), 'its state is initializing'],
    ['a custom resource whose health is red', widget({ phase: 'Ready', health: 'red' }), 'its health is red'],
  ],
  failed: [
    ['a stalled custom resource', widget(says('Stalled', 'True', { reason: 'BadSpec' })), 'BadSpec'],
    ['a custom run that did not succeed', widget(says('Succeeded', 'False')), 'Succeeded is False'],
    ['a custom resource whose phase is Failed', widget({ phase: 'Failed' }), 'its phase is Failed'],
    ['a custom resource with an invalid spec', widget(says('InvalidSpec', 'True')), 'InvalidSpec'],
  ],
});
