import { field, isFalse, isTrue, type OperatorRule, reaches, ruleFrom } from './status-tests.js';

const inGroup = (group: string, ...kinds: string[]): string[] => kinds.map((kind) => `${kind}.${group}`);

/**
 * Operators whose status the general rule for conditions cannot read. `healthy` names only what every current version
 * of the operator writes, or a wait would never end. What git itself pauses or suspends stays healthy.
 */
const OPERATORS: OperatorRule[] = [
  {
    kinds: ['ApplicationSet.argoproj.io'],
    failed: [isTrue('ErrorOccurred')],
    progressing: [isFalse('ResourcesUpToDate'), isTrue('RolloutProgressing')],
  },
  { kinds: ['CronWorkflow.argoproj.io'], failed: [isTrue('SpecError')], progressing: [isTrue('SubmissionError')] },
  { kinds: inGroup('argoproj.io', 'EventBus', 'EventSource', 'Sensor'), healthy: [isTrue('Deployed')] },
  {
    kinds: ['Canary.flagger.app'],
    failed: [field('phase', 'Failed')],
    healthy: [field('phase', 'Initialized', 'Succeeded')],
  },
  {
    kinds: ['Subscription.operators.coreos.com'],
    failed: [isTrue('InstallPlanFailed')],
    progressing: [isTrue('ResolutionFailed'), isTrue('BundleUnpacking')],
    healthy: [field('installedCSV', /./)],
  },
  {
    kinds: inGroup('pkg.crossplane.io', 'Provider', 'Configuration', 'Function'),
    healthy: [isTrue('Installed'), isTrue('Healthy')],
  },
  {
    kinds: inGroup('core.cnrm.cloud.google.com', 'ConfigConnector', 'ConfigConnectorContext'),
    healthy: [field('healthy', true)],
  },
  { kinds: ['Cluster.cluster.x-k8s.io'], failed: [field('phase', 'Failed')], healthy: [field('phase', 'Provisioned')] },
  { kinds: ['MachineDeployment.cluster.x-k8s.io'], healthy: [field('phase', 'Running')] },
  { kinds: ['ClusterResourceSet.addons.cluster.x-k8s.io'], progressing: [isFalse('ResourcesApplied')] },
  {
    kinds: inGroup('keda.sh', 'ScaledObject', 'ScaledJob'),
    progressing: [isTrue('Fallback')],
    healthy: [isTrue('Ready')],
  },
  {
    kinds: [
      ...inGroup('karpenter.sh', 'NodePool', 'NodeClaim'),
      ...inGroup('rabbitmq.com', 'Binding', 'Exchange', 'Permission', 'Policy', 'Queue', 'Shovel', 'User', 'Vhost'),
      'ClusterExternalSecret.external-secrets.io',
      'Keycloak.k8s.keycloak.org',
      'MariaDB.k8s.mariadb.com',
    ],
    healthy: [isTrue('Ready')],
  },

  // Networking
  {
    kinds: inGroup('projectcontour.io', 'HTTPProxy', 'ExtensionService'),
    // As with a Gateway API route, the Service or the parent that it lacks may be on its way.
    healthy: [isTrue('Valid')],
  },
  {
    kinds: [
      ...inGroup('gloo.solo.io', 'Proxy', 'Settings', 'Upstream', 'UpstreamGroup'),
      ...inGroup(
        'gateway.solo.io',
        'Gateway',
        'MatchableHttpGateway',
        'RouteOption',
        'RouteTable',
        'VirtualHostOption',
        'VirtualService',
      ),
    ],
    // There is a status for each installation, or a single one in older versions. A state is a name or its number.
    failed: ['state', 'statuses.*.state'].map((path) => field(path, 'Rejected', 2)),
    progressing: ['state', 'statuses.*.state'].map((path) => field(path, 'Pending', 0, 'Warning', 3)),
  },
  {
    kinds: ['ManagedCertificate.networking.gke.io'],
    failed: [field('certificateStatus', 'ProvisioningFailedPermanently')],
    healthy: [field('certificateStatus', 'Active')],
  },
  { kinds: ['Kiali.kiali.io'], failed: [isTrue('Failure')], healthy: [isTrue('Successful')] },

  // Databases and storage
  {
    kinds: ['postgresql.acid.zalan.do'],
    failed: [field('PostgresClusterStatus', 'CreateFailed', 'UpdateFailed', 'SyncFailed', 'Invalid')],
    healthy: [field('PostgresClusterStatus', 'Running')],
  },
  {
    kinds: ['PerconaServerMongoDB.psmdb.percona.com', 'PerconaXtraDBCluster.pxc.percona.com'],
    healthy: [field('state', 'ready', 'paused')],
  },
  {
    kinds: [
      'ClickHouseInstallation.clickhouse.altinity.com',
      'ClickHouseKeeperInstallation.clickhouse-keeper.altinity.com',
    ],
    failed: [field('status', 'Aborted')],
    healthy: [field('status', 'Completed')],
  },
  {
    kinds: ['Elasticsearch.elasticsearch.k8s.elastic.co'],
    // A single node has nowhere to put replicas, and is yellow for good.
    healthy: [field('phase', 'Ready'), field('health', 'green', 'yellow')],
  },
  {
    kinds: [
      'Kibana.kibana.k8s.elastic.co',
      'Beat.beat.k8s.elastic.co',
      'Agent.agent.k8s.elastic.co',
      'ApmServer.apm.k8s.elastic.co',
    ],
    healthy: [field('health', 'green')],
  },
  { kinds: ['Logstash.logstash.k8s.elastic.co'], progressing: [field('health', 'yellow')] },
  {
    kinds: ['SolrCloud.solr.apache.org', 'ZookeeperCluster.zookeeper.pravega.io'],
    healthy: [reaches('readyReplicas', 'replicas')],
  },
  { kinds: ['Tenant.minio.min.io'], healthy: [field('currentState', 'Initialized')] },
  { kinds: ['CephCluster.ceph.rook.io'], failed: [field('ceph.health', 'HEALTH_ERR')] },
  {
    kinds: ['TridentBackendConfig.trident.netapp.io'],
    failed: [field('lastOperationStatus', 'Failed')],
    healthy: [field('lastOperationStatus', 'Success')],
  },

  // Observability
  {
    kinds: ['Grafana.grafana.integreatly.org'],
    failed: [field('stageStatus', 'failed')],
    healthy: [field('stage', 'complete')],
  },
  ...['Dashboard', 'Datasource', 'Folder'].map((what) => ({
    kinds: [`Grafana${what}.grafana.integreatly.org`],
    progressing: [isFalse(`${what}Synchronized`), field('NoMatchingInstances', true)],
  })),
  {
    kinds: inGroup(
      'operator.victoriametrics.com',
      'VMAgent',
      'VMAlert',
      'VMAlertmanager',
      'VMAuth',
      'VMCluster',
      'VMSingle',
    ),
    failed: [field('updateStatus', 'failed')],
    progressing: [field('updateStatus', 'expanding')],
  },
  {
    kinds: ['OpenTelemetryCollector.opentelemetry.io'],
    // "READY/WANTED". A sidecar has none.
    progressing: [field('scale.statusReplicas', /^(\d+)\/(?!\1$)/)],
  },
  { kinds: ['Jaeger.jaegertracing.io'], healthy: [field('phase', 'Running')] },

  // Data processing
  {
    kinds: ['FlinkDeployment.flink.apache.org'],
    failed: [field('jobManagerDeploymentStatus', 'ERROR'), field('jobStatus.state', 'FAILED')],
    progressing: [field('jobManagerDeploymentStatus', 'DEPLOYING', 'DEPLOYED_NOT_READY')],
  },
  {
    kinds: ['SparkApplication.sparkoperator.k8s.io'],
    failed: [field('applicationState.state', 'FAILED', 'SUBMISSION_FAILED')],
    healthy: [field('applicationState.state', 'RUNNING', 'COMPLETED', 'SUSPENDED')],
  },
  {
    kinds: ['InferenceService.serving.kserve.io'],
    failed: [field('modelStatus.transitionStatus', 'BlockedByFailedLoad', 'InvalidSpec')],
    healthy: [isTrue('Ready')],
  },
];

export const operatorRules = OPERATORS.map(ruleFrom);
