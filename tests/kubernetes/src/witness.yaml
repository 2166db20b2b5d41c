apiVersion: v1
kind: Pod
metadata:
  name: witness
  labels: {app.kubernetes.io/name: blackboard}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - &client
      name: writer
      image: {IMAGE}
      # Revision N holds the result N. A failed call is sent again, with its operation ID.
      command:
        - sh
        - -c
        - |
          next=1
          until [ "$status" = 0 ] && [ -e /tmp/stop ]; do
            answer=$(blackboard publish main --expected-revision $((next - 1)) \
              --operation-id "write-$next" --tool count --result "$next" --json 2>/dev/null)
            status=$?
            echo "[$(date +%s%3N), $answer]"
            [ "$status" = 0 ] && next=$((next + 1))
            sleep 0.02
          done
          touch /tmp/stopped
          sleep infinity
      env:
        - {name: BLACKBOARD_URL, value: "https://blackboard.{NAMESPACE}.svc:7464"}
        - {name: BLACKBOARD_CA_FILE, value: /etc/blackboard/ca.crt}
        - {name: BLACKBOARD_TOKEN, value: {TOKEN}}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts: [{name: authority, mountPath: /etc/blackboard}]
    - <<: *client
      name: subscriber
      command: [blackboard, watch, main, --json, --deadline, 5m]
  volumes:
    - name: authority
      secret: {secretName: blackboard-tls, items: [{key: ca.crt, path: ca.crt}]}
