# For `promtool test rules`. In each test, the cluster "ill" has the trouble and "well" comes close.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: no node is ready
    interval: 1m
    input_series:
      - {series: 'blackboard_ready{job="ill",instance="a"}', values: 1 0x5}
      - {series: 'blackboard_ready{job="well",instance="a"}', values: 0x6}
      - {series: 'blackboard_ready{job="well",instance="b"}', values: 1x6}
    alert_rule_test:
      - {alertname: BlackboardNoQuorum, eval_time: 1m}
      - alertname: BlackboardNoQuorum
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: ill}
            exp_annotations: {summary: "No node serves."}

  - name: one cluster of two vanishes
    interval: 1m
    input_series:
      - {series: 'blackboard_ready{job="ill"}', values: 1 stale}
      - {series: 'blackboard_ready{job="well",instance="a"}', values: 1 stale}
      - {series: 'blackboard_ready{job="well",instance="b"}', values: 1x60}
    alert_rule_test:
      - {alertname: BlackboardSilent, eval_time: 2m}
      - alertname: BlackboardSilent
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, job: ill}
            exp_annotations: {summary: "No node's metrics arrive."}

  - name: nothing was ever scraped
    interval: 1m
    input_series:
      - {series: 'blackboard_term{job="ill"}', values: 1}
    alert_rule_test:
      - alertname: BlackboardSilent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No node's metrics arrive."}

  - name: a learner does not make up for a voter, and a removed node does not count
    interval: 1m
    input_series:
      - {series: 'blackboard_ready{job="ill",instance="a"}', values: 1x15}
      - {series: 'blackboard_voter{job="ill",instance="a"}', values: 1x15}
      - {series: 'blackboard_voters{job="ill",instance="a"}', values: 2x15}
      - {series: 'blackboard_ready{job="ill",instance="b"}', values: 1x15}
      - {series: 'blackboard_voter{job="ill",instance="b"}', values: 0x15}
      - {series: 'blackboard_voters{job="ill",instance="b"}', values: 2x15}
      - {series: 'blackboard_ready{job="well",instance="a"}', values: 1x15}
      - {series: 'blackboard_voter{job="well",instance="a"}', values: 1x15}
      - {series: 'blackboard_voters{job="well",instance="a"}', values: 1x15}
      - {series: 'blackboard_ready{job="well",instance="b"}', values: 0x15}
      - {series: 'blackboard_voter{job="well",instance="b"}', values: 1x15}
      - {series: 'blackboard_voters{job="well",instance="b"}', values: 2x15}
    alert_rule_test:
      - {alertname: BlackboardVoterMissing, eval_time: 9m}
      - alertname: BlackboardVoterMissing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "Only 1 of the voters serve."}

  - name: more changes than a rolling restart makes
    interval: 1m
    input_series:
      - {series: 'blackboard_leader_changes_total{job="ill"}', values: 0+1x15}
      - {series: 'blackboard_leader_changes_total{job="well"}', values: 0+1x5 5x10}
    alert_rule_test:
      - alertname: BlackboardLeaderChurn
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "The leader keeps changing."}

  - name: a lost race is no trouble
    interval: 1m
    input_series:
      - {series: 'blackboard_requests_total{job="ill",code="OK"}', values: 0+90x20}
      - {series: 'blackboard_requests_total{job="ill",code="OVERLOADED"}', values: 0+10x20}
      - {series: 'blackboard_requests_total{job="well",code="STALE"}', values: 0+99x20}
      - {series: 'blackboard_requests_total{job="well",code="UNAVAILABLE"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: BlackboardRefusingCalls, eval_time: 9m}
      - alertname: BlackboardRefusingCalls
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "10% of calls have to be sent again."}

  - name: below the reserve
    interval: 1m
    input_series:
      - {series: 'blackboard_disk_free_bytes{job="ill"}', values: 9x2}
      - {series: 'blackboard_disk_reserve_bytes{job="ill"}', values: 10x2}
      - {series: 'blackboard_disk_free_bytes{job="well"}', values: 11x2}
      - {series: 'blackboard_disk_reserve_bytes{job="well"}', values: 10x2}
    alert_rule_test:
      - alertname: BlackboardDiskFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: ill}
            exp_annotations: {summary: "The cluster refuses new data, since this node's disk is nearly full."}

  - name: little room, or room that goes fast
    interval: 1m
    input_series:
      - {series: 'blackboard_disk_free_bytes{job="ill",instance="low"}', values: 200x60}
      - {series: 'blackboard_disk_bytes{job="ill",instance="low"}', values: 1000x60}
      - {series: 'blackboard_disk_reserve_bytes{job="ill",instance="low"}', values: 10x60}
      - {series: 'blackboard_disk_free_bytes{job="ill",instance="fast"}', values: 460-1x60}
      - {series: 'blackboard_disk_bytes{job="ill",instance="fast"}', values: 1000x60}
      - {series: 'blackboard_disk_reserve_bytes{job="ill",instance="fast"}', values: 10x60}
      - {series: 'blackboard_disk_free_bytes{job="well"}', values: 300x60}
      - {series: 'blackboard_disk_bytes{job="well"}', values: 1000x60}
      - {series: 'blackboard_disk_reserve_bytes{job="well"}', values: 10x60}
    alert_rule_test:
      - {alertname: BlackboardDiskFilling, eval_time: 20m}
      - alertname: BlackboardDiskFilling
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, job: ill, instance: low}
            exp_annotations: {summary: "This node has 200B free, which is little or will go within a day."}
          - exp_labels: {severity: warning, job: ill, instance: fast}
            exp_annotations: {summary: "This node has 400B free, which is little or will go within a day."}

  - name: slow syncs
    interval: 1m
    input_series:
      - {series: 'blackboard_log_sync_duration_seconds_bucket{job="ill",le="0.1"}', values: 0+950x20}
      - {series: 'blackboard_log_sync_duration_seconds_bucket{job="ill",le="1"}', values: 0+1000x20}
      - {series: 'blackboard_log_sync_duration_seconds_bucket{job="ill",le="+Inf"}', values: 0+1000x20}
      - {series: 'blackboard_log_sync_duration_seconds_bucket{job="well",le="0.1"}', values: 0+995x20}
      - {series: 'blackboard_log_sync_duration_seconds_bucket{job="well",le="1"}', values: 0+1000x20}
      - {series: 'blackboard_log_sync_duration_seconds_bucket{job="well",le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: BlackboardSlowDisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "One sync in a hundred takes this node over 100 ms."}

  - name: a clock that is behind
    interval: 1m
    input_series:
      - {series: 'blackboard_clock_seconds{job="ill"}', values: -60+60x15}
      - {series: 'blackboard_clock_seconds{job="well"}', values: 9+60x15}
    alert_rule_test:
      - alertname: BlackboardClockSkew
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "This node's clock is 1m 0s off that of Prometheus."}

  - name: 13 days left, and 15
    interval: 1m
    input_series:
      - {series: 'blackboard_certificate_expiry_seconds{job="ill"}', values: 1123200x15}
      - {series: 'blackboard_certificate_expiry_seconds{job="well"}', values: 1296000x15}
    alert_rule_test:
      - alertname: BlackboardCertificateExpiring
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "This node's certificate ends within 14 days."}

  - name: an erasure that does not end
    interval: 1m
    input_series:
      - {series: 'blackboard_erasing{job="ill"}', values: 1x70}
      - {series: 'blackboard_erasing{job="well"}', values: 1x30 0 1x40}
    alert_rule_test:
      - alertname: BlackboardErasureStuck
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "Erased content has been in this node's files for an hour."}

  - name: the node that sent the last backup has restarted
    interval: 1h
    input_series:
      - {series: 'blackboard_backup_sent_seconds{job="ill"}', values: 0 stale}
      - {series: 'blackboard_backup_sent_seconds{job="well",instance="a"}', values: 0x27}
      - {series: 'blackboard_backup_sent_seconds{job="well",instance="b"}', values: _x24 86400 stale}
    alert_rule_test:
      - {alertname: BlackboardBackupOverdue, eval_time: 25h}
      - alertname: BlackboardBackupOverdue
        eval_time: 27h
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: "The last backup was over 26 hours ago."}
