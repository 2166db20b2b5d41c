# Prometheus rules; docs/runbook.md has an entry for each. A cluster is the targets that share their
# `job` and `namespace` labels. No rule needs `up`, since a deleted pod is no target at all.
groups:
  - name: blackboard
    rules:
      - alert: BlackboardNoQuorum
        expr: max by (job, namespace) (blackboard_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node serves.

      - alert: BlackboardSilent
        expr: >-
          group by (job, namespace) (last_over_time(blackboard_ready[1d]))
          unless group by (job, namespace) (blackboard_ready)
          or on () absent(blackboard_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node's metrics arrive.

      - alert: BlackboardVoterMissing
        expr: >-
          sum by (job, namespace) (blackboard_ready * blackboard_voter)
          < max by (job, namespace) (blackboard_voters and blackboard_ready == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value }} of the voters serve.

      - alert: BlackboardLeaderChurn
        expr: max by (job, namespace) (increase(blackboard_leader_changes_total[15m])) > 8
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing.

      - alert: BlackboardRefusingCalls
        expr: >-
          sum by (job, namespace) (rate(blackboard_requests_total{
            code=~"OVERLOADED|UNAVAILABLE|OUTCOME_UNKNOWN"}[5m]))
          / sum by (job, namespace) (rate(blackboard_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls have to be sent again."

      - alert: BlackboardDiskFull
        expr: blackboard_disk_free_bytes < blackboard_disk_reserve_bytes
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The cluster refuses new data, since this node's disk is nearly full.

      - alert: BlackboardDiskFilling
        expr: >-
          blackboard_disk_free_bytes < 0.2 * blackboard_disk_bytes + blackboard_disk_reserve_bytes
          or blackboard_disk_free_bytes < 0.5 * blackboard_disk_bytes
          and predict_linear(blackboard_disk_free_bytes[6h], 24 * 3600) < blackboard_disk_reserve_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: This node has {{ $value | humanize1024 }}B free, which is little or will go within a day.

      - alert: BlackboardSlowDisk
        expr: histogram_quantile(0.99, rate(blackboard_log_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One sync in a hundred takes this node over 100 ms.

      - alert: BlackboardClockSkew
        expr: abs(blackboard_clock_seconds - timestamp(blackboard_clock_seconds)) > 15
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: This node's clock is {{ $value | humanizeDuration }} off that of Prometheus.

      - alert: BlackboardCertificateExpiring
        expr: blackboard_certificate_expiry_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: This node's certificate ends within 14 days.

      - alert: BlackboardErasureStuck
        expr: blackboard_erasing == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Erased content has been in this node's files for an hour.

      - alert: BlackboardBackupOverdue
        # The gauge goes with its process, so the rule looks back.
        expr: time() - max by (job, namespace) (max_over_time(blackboard_backup_sent_seconds[14d])) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: The last backup was over 26 hours ago.
