# Prometheus alerts for the metrics of segscan-scrub.service, which checks one shard a night.
groups:
  - name: segscan
    rules:
      - alert: KafkaLogDamaged
        expr: segscan_verdict{verdict="damaged"} == 1
        labels:
          severity: critical
        annotations:
          summary: Kafka's logs on {{ $labels.instance }} are damaged, in shard {{ $labels.shard }}.
          description: Read `journalctl -u segscan-scrub` before a restart, which may delete what follows the damage.

      - alert: KafkaLogScrubIncomplete
        expr: segscan_verdict{verdict="incomplete"} == 1
        labels:
          severity: warning
        annotations:
          summary: Part of shard {{ $labels.shard }} on {{ $labels.instance }} could not be checked.

      # A shard's turn comes every segscan_shards nights. Two more allow for a missed night and a slow check.
      - alert: KafkaLogScrubStale
        expr: time() - segscan_last_run_timestamp_seconds > (segscan_shards + 2) * 86400
        labels:
          severity: warning
        annotations:
          summary: Shard {{ $labels.shard }} on {{ $labels.instance }} has missed its turn.

      # A shard that has never been finished has no time to go stale. Keep `for` at two days more than SHARDS.
      - alert: KafkaLogScrubShardMissing
        expr: count without (shard) (segscan_shards) < max without (shard) (segscan_shards)
        for: 9d
        labels:
          severity: warning
        annotations:
          summary: Some shards on {{ $labels.instance }} have never been checked.

      - alert: KafkaLogScrubAbsent
        expr: absent(segscan_verdict)
        for: 2d
        labels:
          severity: warning
        annotations:
          summary: No broker reports a scrub.
