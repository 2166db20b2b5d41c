apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: blackboard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: blackboard
      app.kubernetes.io/component: node
