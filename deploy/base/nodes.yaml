apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: blackboard
spec:
  # To change this, use ../components/five-nodes: the peers below must name every pod.
  replicas: 3
  serviceName: blackboard-peers
  # No node is ready without a quorum, so starting them in order would wait forever.
  podManagementPolicy: Parallel
  selector:
    matchLabels: &node
      app.kubernetes.io/name: blackboard
      app.kubernetes.io/component: node
  template:
    metadata:
      labels: *node
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7504"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: *node}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          # A requirement would rule out every host that has no zone.
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *node}
      containers:
        - name: node
          image: blackboard:0.1.0
          ports:
            - {name: clients, containerPort: 7464}
            - {name: peers, containerPort: 7484}
            - {name: metrics, containerPort: 7504}
          envFrom:
            - secretRef: {name: blackboard}
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: DOMAIN
              value: blackboard-peers.$(NAMESPACE).svc
            - name: BLACKBOARD_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: BLACKBOARD_NODE_PEERS
              value: >-
                blackboard-0=blackboard-0.$(DOMAIN):7484,
                blackboard-1=blackboard-1.$(DOMAIN):7484,
                blackboard-2=blackboard-2.$(DOMAIN):7484
            - {name: BLACKBOARD_NODE_LISTEN, value: 0.0.0.0}
            - {name: BLACKBOARD_NODE_METRICS_LISTEN, value: 0.0.0.0}
            - {name: BLACKBOARD_NODE_TLS, value: /etc/blackboard/tls}
            # The default goes by the host's cores, and not by the pod's share of them.
            - {name: BLACKBOARD_NODE_THREADS, value: "2"}
            # For `kubectl exec POD -- blackboard status`, which must work when no pod is ready.
            - name: BLACKBOARD_URL
              value: >-
                https://blackboard-0.$(DOMAIN):7464,
                https://blackboard-1.$(DOMAIN):7464,
                https://blackboard-2.$(DOMAIN):7464
            - {name: BLACKBOARD_CA_FILE, value: /etc/blackboard/tls/ca.crt}
            - name: BLACKBOARD_ADMIN_TOKEN
              valueFrom: {secretKeyRef: {name: blackboard, key: BLACKBOARD_NODE_ADMIN_TOKEN}}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # None on CPU, since a throttled leader misses heartbeats.
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # In a rolling restart, name servers may give the last pod's old address for 30 s more.
            # Until then the other two nodes may not reach each other, so this one stays on.
            preStop: {exec: {command: [sleep, "35"]}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/blackboard}
            - {name: tls, mountPath: /etc/blackboard/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: blackboard-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
