# For `promtool test rules`. Time starts at 0, and a sample is seen for only five minutes.
rule_files: [../../examples/segscan-alerts.yml]
evaluation_interval: 1h

tests:
  - name: each verdict raises its own alert, and a healthy one none
    interval: 1h
    input_series:
      - { series: 'segscan_verdict{instance="a",shard="0/7",verdict="healthy"}', values: 1 0 0 }
      - { series: 'segscan_verdict{instance="a",shard="0/7",verdict="damaged"}', values: 0 1 0 }
      - { series: 'segscan_verdict{instance="a",shard="0/7",verdict="incomplete"}', values: 0 0 1 }
    alert_rule_test:
      - { eval_time: 0h, alertname: KafkaLogDamaged, exp_alerts: [] }
      - { eval_time: 2h, alertname: KafkaLogDamaged, exp_alerts: [] }
      - { eval_time: 1h, alertname: KafkaLogScrubIncomplete, exp_alerts: [] }
      - eval_time: 1h
        alertname: KafkaLogDamaged
        exp_alerts:
          - exp_labels: { instance: a, shard: 0/7, verdict: damaged, severity: critical }
            exp_annotations:
              summary: Kafka's logs on a are damaged, in shard 0/7.
              description: Read `journalctl -u segscan-scrub` before a restart, which may delete what follows the damage.
      - eval_time: 2h
        alertname: KafkaLogScrubIncomplete
        exp_alerts:
          - exp_labels: { instance: a, shard: 0/7, verdict: incomplete, severity: warning }
            exp_annotations: { summary: Part of shard 0/7 on a could not be checked. }

  - name: a shard goes stale two days after its turn, though another is fresh
    interval: 1h
    input_series:
      - { series: 'segscan_shards{instance="a",shard="0/2"}', values: 2+0x100 }
      - { series: 'segscan_shards{instance="a",shard="1/2"}', values: 2+0x100 }
      - { series: 'segscan_last_run_timestamp_seconds{instance="a",shard="0/2"}', values: 0+3600x100 }
      - { series: 'segscan_last_run_timestamp_seconds{instance="a",shard="1/2"}', values: 0+0x100 }
    alert_rule_test:
      - { eval_time: 96h, alertname: KafkaLogScrubStale, exp_alerts: [] }
      - eval_time: 97h
        alertname: KafkaLogScrubStale
        exp_alerts:
          - exp_labels: { instance: a, shard: 1/2, severity: warning }
            exp_annotations: { summary: Shard 1/2 on a has missed its turn. }

  - name: a shard that never ends is missed once the first round is over
    interval: 1h
    input_series:
      - { series: 'segscan_shards{instance="a",shard="0/2"}', values: 2+0x240 }
      - { series: 'segscan_shards{instance="a",shard="1/2"}', values: 2+0x240 }
      - { series: 'segscan_shards{instance="b",shard="0/2"}', values: 2+0x240 }
    alert_rule_test:
      - { eval_time: 8d, alertname: KafkaLogScrubShardMissing, exp_alerts: [] }
      - eval_time: 9d
        alertname: KafkaLogScrubShardMissing
        exp_alerts:
          - exp_labels: { instance: b, severity: warning }
            exp_annotations: { summary: Some shards on b have never been checked. }

  - name: silence is not health
    interval: 1h
    input_series:
      - { series: 'segscan_verdict{instance="a",shard="0/1",verdict="healthy"}', values: 1+0x71 }
    alert_rule_test:
      - { eval_time: 4d, alertname: KafkaLogScrubAbsent, exp_alerts: [] }
      - eval_time: 5d
        alertname: KafkaLogScrubAbsent
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: No broker reports a scrub. }
