import type { JsonObject } from '../../src/model/json.js';
import { inLab } from '../lab.js';
import { findPeer } from '../peers.js';
import { Site } from '../site.js';
import type { Case } from '../types.js';
import { type Files, serviceName, times } from '../workload.js';

/** Ten values. Every component has the same image and variable, so no value can be found by its text or its name. */
function component(name: string): JsonObject {
  return {
    name,
    image: { registry: 'registry.example.com', repository: 'shop/web', tag: 'v1', digest: '' },
    logLevel: 'info',
    extraEnv: [],
    cpu: '100m',
    memory: '64Mi',
    replicas: 0,
  };
}

const TEMPLATE = `{{- range .Values.components }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .name }}}
spec:
  replicas: {{ .replicas }}
  selector: {matchLabels: {app: {{ .name }}}}
  template:
    metadata: {labels: {app: {{ .name }}}}
    spec:
      containers:
        - name: main
          image: "{{ .image.registry }}/{{ .image.repository }}:{{ .image.tag }}{{ with .image.digest }}@{{ . }}{{ end }}"
          env: {{ prepend .extraEnv (dict "name" "LOG_LEVEL" "value" .logLevel) | toJson }}
          resources: {requests: {cpu: {{ .cpu }}, memory: {{ .memory }}}}
{{- end }}
`;

const EDITS = {
  tag: ['set-image', 'main=registry.example.com/shop/web:v2'],
  'every part': ['set-image', `main=mirror.example.com/shop/next:v3@sha256:${'ab'.repeat(32)}`],
  variables: ['set-env', 'LOG_LEVEL=debug', 'NEW=1'],
};

export const setImage: Case = {
  summary: 'set-image and set-env on a chart with 1,000 values',
  async run(bench) {
    if (!(await findPeer('helm'))) return;
    const count = bench.scaled(100);
    const components = Object.fromEntries(times(count, (i) => [`c${i}`, component(serviceName(i))]));
    const files: Files = new Map([
      ['chart/Chart.yaml', [{ apiVersion: 'v2', name: 'shop', version: '1.0.0' }]],
      ['chart/values.yaml', [{ components }]],
      ['prod.yaml', [{ tier: 'prod' }]],
    ]);
    await inLab(bench, async (lab) => {
      const site = new Site(bench, lab, files, '[apps.shop]\npath = "chart"\nhelm.values = ["/prod.yaml"]\n');
      site.commit(new Map([['chart/templates/all.yaml', [{}]]]), () => TEMPLATE);
      site.takePushes();
      await site.first('chart', count);
      for (const [i, [row, [command = '', ...changes]]] of Object.entries(EDITS).entries())
        await lab.run(row, site.command(command, 'shop', `deploy/${serviceName((count >> 1) + i - 1)}`, ...changes));
    });
  },
  targets: (results) =>
    Object.keys(EDITS).map((row) => ({
      what: `time of the edit: ${row}`,
      value: results.median(row),
      unit: ' s',
      atMost: 10,
    })),
};
