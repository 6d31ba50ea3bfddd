# Anything, but only in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trueup
subjects:
  - kind: ServiceAccount
    name: trueup
    namespace: trueup
