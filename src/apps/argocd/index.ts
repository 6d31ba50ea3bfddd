// Argo CD's Applications and ApplicationSets as units. See docs/argocd.md.
import { listAt, stringAt } from '../../model/json.js';
import type { Resource } from '../../model/resource.js';
import type { Tool } from '../units/types.js';
import { openApplication } from './application.js';
import { isDefinition, openRoot } from './root.js';
import { openSet } from './set/index.js';
import { qualifiedName } from './unit.js';

const CONTROLLER = /(^|\/)argocd-application(set)?-controller$/;

function isController(resource: Resource): boolean {
  // The operator makes the controllers from this.
  if (resource.apiVersion.startsWith('argoproj.io/') && resource.kind === 'ArgoCD') return true;
  if (resource.apiVersion !== 'apps/v1') return false;
  return listAt(resource, 'spec', 'template', 'spec', 'containers').some((container) => {
    const words = [stringAt(container, 'name'), ...listAt(container, 'command'), ...listAt(container, 'args')];
    return words.some((word) => CONTROLLER.test(String(word)));
  });
}

export const argocd: Tool = {
  name: 'argocd',
  title: 'Argo CD',
  kinds: { 'argoproj.io': ['Application', 'ApplicationSet', 'AppProject'] },
  isDefinition,
  isController,
  nameOf(definition, { namespace }) {
    const name = qualifiedName(definition, namespace);
    // A set often has the name of one of its Applications.
    return { Application: name, ApplicationSet: `applicationset.${name}` }[definition.kind];
  },
  root: openRoot,
  open: (definition, scope) => (definition.kind === 'Application' ? openApplication : openSet)(definition, scope),
};
