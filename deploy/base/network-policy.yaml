apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: blackboard
spec:
  podSelector: &nodes
    matchLabels:
      app.kubernetes.io/name: blackboard
      app.kubernetes.io/component: node
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [podSelector: *nodes]
      ports: [port: 7484]
    # Other namespaces are let in by a label of their own, since a pod can give itself any.
    - from:
        - podSelector: {}
        - namespaceSelector: {matchLabels: {blackboard-clients: "true"}}
      ports: [port: 7464]
    - from:
        - podSelector: {}
        - namespaceSelector: {matchLabels: {blackboard-metrics: "true"}}
      ports: [port: 7504]
  egress:
    - to: [podSelector: *nodes]
      ports: [port: 7464, port: 7484]
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
