# Three nodes on three hosts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: blackboard
resources:
  - ../../base
  - ../../secrets
images:
  - name: blackboard
    newName: blackboard
