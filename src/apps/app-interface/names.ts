/** `openshift-resources/shop`, or the integration alone for a whole cluster. Clusters keep these names for ever. */
export function appName(integration: string, namespace?: string): string {
  return namespace ? `${integration}/${namespace}` : integration;
}

export function namespaceOfApp(name: string): string | undefined {
  return name.split('/')[1];
}
