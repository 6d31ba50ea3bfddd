# The daemon, with rights over the whole cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - parts/cluster-wide
  - parts/common
  - parts/daemon
