import { expect, test } from 'vitest';
import { holder, isSignedBy } from '../../render/helm/charts.js';
import { crd } from '../../support/index.js';
import { helmAndTrueup } from './compare.js';

test('Helm and trueup show a template the same release, APIs and live objects, and both keep its copies equal', async () => {
  const t = await helmAndTrueup();
  const chart = (copies: string[]) => (namespace: string) => ({
    'values.yaml': `copies: [${copies}]`,
    'crds/widget.yaml': crd(`${namespace}.example.com`),
    'templates/facts.yaml': holder(
      'ConfigMap',
      'facts-{{ .Release.Revision }}',
      'release: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Service }}"',
      // Other tests add and remove CRDs meanwhile.
      'apis: "{{ range sortAlpha .Capabilities.APIVersions }}{{ if regexMatch "^[a-z0-9]+(/|$)" . }}{{ . }} {{ end }}{{ end }}"',
      'own: "{{ .Capabilities.APIVersions.Has (print .Release.Namespace ".example.com/v1/Widget") }}"',
      'version: {{ toJson .Capabilities.KubeVersion | quote }}',
      'port: "{{ (index (lookup "v1" "Service" "default" "kubernetes").spec.ports 0).port | typeOf }}"',
      'earlier: "{{ len (lookup "v1" "ConfigMap" .Release.Namespace "facts-1") }}"',
    ),
    'templates/keys.yaml': `{{- $old := lookup "v1" "Secret" .Release.Namespace "keys" }}
{{- $word := dig "data" "word" "" $old | b64dec | default (randAlphaNum 20) }}
{{- $ca := genCA "kiosk" 30 }}
${holder('Secret', 'keys', 'word: {{ quote $word }}', 'crt: {{ (genSignedCert "a" nil nil 30 $ca).Cert | quote }}')}
{{- range .Values.copies }}
${holder('ConfigMap', 'copy-{{ . }}', 'word: {{ quote $word }}', 'ca: {{ quote $ca.Cert }}')}
{{- end }}`,
  });
  const same = (objects) => {
    const [word, crt] = ['word', 'crt'].map((key) => atob(objects['Secret keys'].data[key]));
    objects['Secret keys'].data = { word: word.length };
    // Helm reads discovery as soon as its CRD is established, and a busy server lists the CRD a moment later.
    delete objects['ConfigMap facts-1']?.data.own;
    for (const [name, copy] of Object.entries(objects)) {
      if (name.startsWith('ConfigMap copy')) copy.data = [copy.data.word === word, isSignedBy(crt, copy.data.ca)];
    }
    return objects;
  };
  const first = await t.deliver(chart(['b']), { same });
  expect(first.objects['ConfigMap facts-1'].data.own).toBe('true');
  const { objects } = await t.deliver(chart(['a', 'b']), { same });
  expect(objects['Secret keys']).toEqual(first.objects['Secret keys']);
  expect(objects['ConfigMap facts-2'].data).toMatchObject({ release: 'false true Helm', own: 'true', earlier: '4' });
  expect(same(objects)['ConfigMap copy-a'].data).toEqual([true, true]);
  await t.uninstall();
});
