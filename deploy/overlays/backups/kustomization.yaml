# Three nodes on three hosts, with a nightly backup.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: blackboard
resources:
  - ../../base
  - ../../secrets
components:
  - ../../components/backups
images:
  - name: blackboard
    newName: blackboard
