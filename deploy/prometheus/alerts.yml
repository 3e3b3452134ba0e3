# Every worker reports the model-wide figures, so those take `max` and never `sum`.
# `namespace` keeps apart two models of one name in a cluster. Elsewhere it is empty.
# After a change, run `python -m deploy.generate` to renew the PrometheusRule.
groups:
  - name: streambayes
    interval: 1m
    rules:
      - alert: StreambayesGone
        expr: |
          max by (namespace, model, role) (max_over_time(streambayes_partitions[6h]))
          unless max by (namespace, model, role) (streambayes_partitions)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} has no {{ $labels.role }} left."
          runbook: docs/monitoring.md#streambayesgone

      - alert: StreambayesNotReady
        expr: max by (namespace, model, instance) (streambayes_ready) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Worker {{ $labels.instance }} of {{ $labels.model }} is not ready."
          runbook: docs/monitoring.md#streambayesnotready

      # Not the counters of records: a classifier whose results are refused counts the same articles again and again.
      - alert: StreambayesStalled
        expr: |
          max by (namespace, model, role) (streambayes_lag_records) > 0
          unless max by (namespace, model, role) (changes(streambayes_position_records[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Records wait for {{ $labels.model }}, and no {{ $labels.role }} takes any."
          runbook: docs/monitoring.md#streambayesstalled

      - alert: StreambayesFallingBehind
        expr: |
          max by (namespace, model, role) (streambayes_lag_records) > 10000
          and
          max by (namespace, model, role) (avg_over_time(streambayes_lag_records[5m]))
          >= max by (namespace, model, role) (avg_over_time(streambayes_lag_records[5m] offset 5m))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} records wait for {{ $labels.model }}'s {{ $labels.role }}s, which are not catching up."
          runbook: docs/monitoring.md#streambayesfallingbehind

      - alert: StreambayesMirrorStale
        expr: max by (namespace, model) (streambayes_mirror_staleness_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.model }} has not been current with Redis for {{ $value | humanizeDuration }}."
          runbook: docs/monitoring.md#streambayesmirrorstale

      # The offset catches a loss that a new worker found before it was first scraped.
      - alert: StreambayesArticlesLost
        expr: |
          sum by (namespace, model) (
            (streambayes_lost_articles_total unless streambayes_lost_articles_total offset 1h)
            or increase(streambayes_lost_articles_total[1h])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "Retention removed articles that {{ $labels.model }} had not classified."
          runbook: docs/monitoring.md#streambayesarticleslost

      - alert: StreambayesRejecting
        expr: |
          (
            sum by (namespace, model, role) (increase(streambayes_rejects_total[10m])) >= 10
          ) / (
            label_replace(sum by (namespace, model) (increase(streambayes_samples_total{outcome!="filtered"}[10m])), "role", "learner", "", "")
            or
            label_replace(sum by (namespace, model) (increase(streambayes_articles_total{outcome!="filtered"}[10m])), "role", "classifier", "", "")
          ) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}'s {{ $labels.role }}s reject {{ $value | humanizePercentage }} of their records."
          runbook: docs/monitoring.md#streambayesrejecting

      # A model is compared with its own past, since no one accuracy suits every model. Answers on new samples
      # mislead where editors send mostly mistakes, so they count only for a model with no held-out figure.
      - alert: StreambayesAccuracyDropped
        expr: |
          (
            max by (namespace, model) (streambayes_held_out_accuracy_ratio and streambayes_held_out_samples >= 500)
            <
            max by (namespace, model) (avg_over_time(streambayes_held_out_accuracy_ratio[6h] offset 15m)) - 0.05
          ) or (
            sum by (namespace, model) (increase(streambayes_audits_total{verdict="right"}[15m]))
            / (sum by (namespace, model) (increase(streambayes_audits_total[15m])) >= 50)
            <
            sum by (namespace, model) (increase(streambayes_audits_total{verdict="right"}[6h] offset 15m))
            / (sum by (namespace, model) (increase(streambayes_audits_total[6h] offset 15m)) >= 50)
            - 0.15
            unless on (namespace, model) last_over_time(streambayes_held_out_samples[6h])
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}'s accuracy fell to {{ $value | humanizePercentage }}."
          runbook: docs/monitoring.md#streambayesaccuracydropped

      - alert: StreambayesUnknownFeaturesRose
        expr: |
          sum by (namespace, model) (increase(streambayes_unknown_features_ratio_sum[15m]))
          / (sum by (namespace, model) (increase(streambayes_unknown_features_ratio_count[15m])) >= 50)
          >
          sum by (namespace, model) (increase(streambayes_unknown_features_ratio_sum[6h] offset 15m))
          / (sum by (namespace, model) (increase(streambayes_unknown_features_ratio_count[6h] offset 15m)) >= 50)
          + 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has never seen {{ $value | humanizePercentage }} of its articles' features."
          runbook: docs/monitoring.md#streambayesunknownfeaturesrose

      - alert: StreambayesRedisFilling
        expr: max by (namespace, model) (streambayes_redis_memory_used_bytes / (streambayes_redis_memory_limit_bytes > 0)) > 0.75
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}'s Redis is {{ $value | humanizePercentage }} full."
          runbook: docs/monitoring.md#streambayesredisfilling
