# Three nodes. It expects the Secrets `blackboard` and `blackboard-tls`, which ../secrets supplies.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - nodes.yaml
  - services.yaml
  - disruption-budget.yaml
  - network-policy.yaml
