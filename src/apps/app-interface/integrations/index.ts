import type { Integration } from '../integration.js';
import { clusterRoleBindings } from './clusterrolebindings.js';
import { groups } from './groups.js';
import { limitRanges } from './limitranges.js';
import { namespaceLabels } from './namespace-labels.js';
import { namespaces } from './namespaces.js';
import { networkPolicies } from './network-policies.js';
import { prometheusRules } from './prometheus-rules.js';
import { resourceQuotas } from './resourcequotas.js';
import { resources } from './resources.js';
import { roleBindings } from './rolebindings.js';
import { routes } from './routes.js';
import { saasDeploy } from './saas-deploy.js';
import { serviceAccountTokens } from './serviceaccount-tokens.js';
import { vaultSecrets } from './vault-secrets.js';

/** Each gets a subcommand, and `sync` runs them in this order. */
export const INTEGRATIONS: Integration[] = [
  namespaces,
  namespaceLabels,
  limitRanges,
  resourceQuotas,
  networkPolicies,
  vaultSecrets,
  resources,
  routes,
  prometheusRules,
  saasDeploy,
  roleBindings,
  clusterRoleBindings,
  groups,
  serviceAccountTokens,
];
