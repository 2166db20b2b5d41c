apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: blackboard-backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
