# The daemon, with rights over its own namespace only. That namespace must exist.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../parts/single-namespace
  - ../../parts/common
  - ../../parts/daemon
