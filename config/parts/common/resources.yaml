apiVersion: v1
kind: ServiceAccount
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: trueup-config
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
data:
  config.toml: |
    [sources.main]
    url = "https://git.example.com/platform/deploy.git"

    [apps.deploy]
    path = "."
