apiVersion: v1
kind: Service
metadata:
  name: blackboard
spec:
  selector:
    app.kubernetes.io/name: blackboard
    app.kubernetes.io/component: node
  ports:
    - {name: clients, port: 7464, targetPort: clients}
---
apiVersion: v1
kind: Service
metadata:
  name: blackboard-peers
spec:
  clusterIP: None
  # Nodes must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: blackboard
    app.kubernetes.io/component: node
  ports:
    - {name: clients, port: 7464, targetPort: clients}
    - {name: peers, port: 7484, targetPort: peers}
    - {name: metrics, port: 7504, targetPort: metrics}
