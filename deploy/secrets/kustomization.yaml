# Makes Secrets of what `blackboard-node secrets` writes into this folder, all of which git ignores.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generatorOptions:
  # Nodes pick up a renewed certificate without a restart.
  disableNameSuffixHash: true
secretGenerator:
  - name: blackboard
    envs: [node.env]
  - name: blackboard-tls
    type: kubernetes.io/tls
    files: [tls/tls.crt, tls/tls.key, tls/ca.crt]
