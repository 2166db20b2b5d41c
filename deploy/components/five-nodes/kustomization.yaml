# Five nodes in place of three. In a running cluster, the new two wait for `blackboard member add`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: blackboard
      spec:
        replicas: 5
        template:
          spec:
            containers:
              - name: node
                env:
                  # A patch's variables move to the front, and one can refer only to those before it.
                  - name: NAMESPACE
                  - name: DOMAIN
                  - name: BLACKBOARD_NODE_PEERS
                    value: >-
                      blackboard-0=blackboard-0.$(DOMAIN):7484,
                      blackboard-1=blackboard-1.$(DOMAIN):7484,
                      blackboard-2=blackboard-2.$(DOMAIN):7484,
                      blackboard-3=blackboard-3.$(DOMAIN):7484,
                      blackboard-4=blackboard-4.$(DOMAIN):7484
                  - name: BLACKBOARD_URL
                    value: >-
                      https://blackboard-0.$(DOMAIN):7464,
                      https://blackboard-1.$(DOMAIN):7464,
                      https://blackboard-2.$(DOMAIN):7464,
                      https://blackboard-3.$(DOMAIN):7464,
                      https://blackboard-4.$(DOMAIN):7464
