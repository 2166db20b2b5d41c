# One list, so that the two can share their settings.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: blackboard-backups
    spec:
      # Scale it to 1 while you need it. On another host than the job, it keeps the volume from it.
      replicas: 0
      strategy: {type: Recreate}
      selector:
        matchLabels: &shell
          app.kubernetes.io/name: blackboard
          app.kubernetes.io/component: backups
      template:
        metadata:
          labels: *shell
        spec: &pod
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 1
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - &container
              name: backups
              image: blackboard:0.1.0
              command: [sleep, infinity]
              workingDir: /backups
              env:
                - {name: KEEP, value: "7"}
                - {name: BLACKBOARD_URL, value: "https://blackboard:7464"}
                - {name: BLACKBOARD_CA_FILE, value: /etc/blackboard/tls/ca.crt}
                - name: BLACKBOARD_ADMIN_TOKEN
                  valueFrom: {secretKeyRef: {name: blackboard, key: BLACKBOARD_NODE_ADMIN_TOKEN}}
              resources:
                requests: {cpu: 100m, memory: 64Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: backups, mountPath: /backups}
                - {name: authority, mountPath: /etc/blackboard/tls, readOnly: true}
          volumes:
            - name: backups
              persistentVolumeClaim: {claimName: blackboard-backups}
            - name: authority
              secret:
                secretName: blackboard-tls
                items: [{key: ca.crt, path: ca.crt}]

  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: blackboard-backup
    spec:
      schedule: "17 2 * * *"
      concurrencyPolicy: Forbid
      jobTemplate:
        spec:
          backoffLimit: 3
          activeDeadlineSeconds: 21600
          template:
            spec:
              <<: *pod
              restartPolicy: Never
              containers:
                - <<: *container
                  command:
                    - sh
                    - -ec
                    # Old backups go only once the new one is whole.
                    - |
                      find . -maxdepth 1 -name '.partial-*' -mmin +10 -delete
                      blackboard backup --deadline 5m "nightly-$(date -u +%Y%m%dT%H%M%SZ).backup"
                      ls nightly-*.backup | head -n "-$KEEP" | xargs -r rm -v
