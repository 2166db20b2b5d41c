# Three nodes on one host, such as kind's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: blackboard
resources:
  - ../../base
  - ../../secrets
components:
  - ../../components/one-host
images:
  - name: blackboard
    newName: blackboard
