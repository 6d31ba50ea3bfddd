import { all, kind, says, testVerdicts } from '../objects.js';

const postgres = kind('acid.zalan.do/v1', 'postgresql');
const upstream = kind('gloo.solo.io/v1', 'Upstream');
const proxy = kind('projectcontour.io/v1', 'HTTPProxy');
const collector = kind('opentelemetry.io/v1beta1', 'OpenTelemetryCollector');
const scaled = kind('keda.sh/v1alpha1', 'ScaledObject');
const solr = kind('solr.apache.org/v1beta1', 'SolrCloud');
const search = kind('elasticsearch.k8s.elastic.co/v1', 'Elasticsearch');
const tlsPolicy = kind('gateway.networking.k8s.io/v1', 'BackendTLSPolicy');

testVerdicts({
  healthy: [
    ['a running Postgres cluster', postgres({ PostgresClusterStatus: 'Running' })],
    ['an Upstream that Gloo accepted', upstream({ statuses: { gloo: { state: 'Accepted' } } })],
    ['a valid HTTPProxy', proxy(says('Valid', 'True', { observedGeneration: 2 }))],
    ['a collector with every replica', collector({ scale: { statusReplicas: '11/11' } })],
    ['a collector that is a sidecar', collector({})],
    ['a ScaledObject that git pauses', scaled(all({ Ready: 'True', Paused: 'True' }))],
    ['a full SolrCloud', solr({ readyReplicas: 3 }, { replicas: 3 })],
    ['an Elasticsearch of one node', search({ phase: 'Ready', health: 'yellow' })],
    ['an accepted BackendTLSPolicy', tlsPolicy({ ancestors: [says('Accepted', 'True')] })],
  ],
  progressing: [
    ['a new Postgres cluster', postgres(undefined), 'status.PostgresClusterStatus is not set'],
    ['a Postgres cluster in a state that is new to us', postgres({ PostgresClusterStatus: 'Moving' }), 'is Moving'],
    ['an Upstream that is pending, by number', upstream({ statuses: { gloo: { state: 0 } } }), 'state is 0'],
    ['an HTTPProxy that was valid before', proxy(says('Valid', 'True', { observedGeneration: 1 })), 'not reported'],
    ['an invalid HTTPProxy', proxy(says('Valid', 'False', { message: 'no such Service' })), 'no such Service'],
    ['a collector short of replicas', collector({ scale: { statusReplicas: '1/11' } }), '1/11'],
    ['a ScaledObject on its fallback', scaled(all({ Ready: 'True', Fallback: 'True' })), 'Fallback is True'],
    ['a SolrCloud that grows', solr({ readyReplicas: 2, replicas: 2 }, { replicas: 3 }), '2 of 3'],
    ['an Elasticsearch that moves data', search({ phase: 'MigratingData', health: 'green' }), 'MigratingData'],
    ['a refused BackendTLSPolicy', tlsPolicy({ ancestors: [says('Accepted', 'False')] }), 'Accepted is False'],
  ],
  failed: [
    [
      'a Postgres cluster that could not be updated',
      postgres({ PostgresClusterStatus: 'UpdateFailed' }),
      'UpdateFailed',
    ],
    [
      'an Upstream that one of two installations rejects',
      upstream({ statuses: { a: { state: 1 }, b: { state: 'Rejected' } } }),
      'Rejected',
    ],
    ['an Elasticsearch that the general rule fails', search({ phase: 'Invalid' }), 'Invalid'],
  ],
});
