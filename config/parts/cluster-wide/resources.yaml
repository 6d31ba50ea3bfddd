apiVersion: v1
kind: Namespace
metadata:
  name: trueup
  labels:
    app.kubernetes.io/name: trueup
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    trueup.dev/prune: "false"
---
# Git may hold any kind, RBAC included, so this is as strong as cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trueup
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
kind: ClusterRoleBinding
metadata:
  name: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trueup
subjects:
  - kind: ServiceAccount
    name: trueup
    namespace: trueup
