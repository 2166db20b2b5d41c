# Lets all the nodes share one small host, whose loss then takes the data with it, and restart quickly.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet, name: blackboard}
    patch: |
      - op: remove
        path: /spec/template/spec/affinity
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 100m, memory: 192Mi}
      - op: replace
        path: /spec/template/spec/containers/0/lifecycle/preStop/exec/command
        value: [sleep, "2"]
      - op: replace
        path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage
        value: 2Gi
