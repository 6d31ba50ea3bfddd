apiVersion: trueup.dev/v1
kind: ClusterRules
metadata:
  name: lab
format: 1
kubernetesVersion: v1.32.9-eks-1
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
