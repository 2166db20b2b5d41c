# A nightly backup to a volume of its own, and a pod from which to list, copy and restore them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - volume.yaml
  - pods.yaml
