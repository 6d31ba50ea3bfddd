# One sync every five minutes, in place of the daemon.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../parts/cluster-wide
  - ../../parts/common
  - ../../parts/cronjob
