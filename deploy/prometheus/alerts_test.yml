# promtool test rules deploy/prometheus/alerts_test.yml
# In each test the model `bad` has the fault, and the others come as near to it as a sound model does.
rule_files: [alerts.yml]
tests:
  - name: a role's last replica goes, but not one of two
    interval: 1m
    input_series:
      - {series: 'streambayes_partitions{model="bad", role="learner", instance="a"}', values: 6x10 stale}
      - {series: 'streambayes_partitions{model="bad", role="classifier", instance="b"}', values: 6x30}
      - {series: 'streambayes_partitions{model="good", role="learner", instance="c"}', values: 3x10 stale}
      - {series: 'streambayes_partitions{model="good", role="learner", instance="d"}', values: 0x30}
    alert_rule_test:
      - {alertname: StreambayesGone, eval_time: 15m}
      - alertname: StreambayesGone
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, model: bad, role: learner}
            exp_annotations:
              summary: bad has no learner left.
              runbook: docs/monitoring.md#streambayesgone

  - name: a worker stays unready, but not one that is slow to start
    interval: 1m
    input_series:
      - {series: 'streambayes_ready{model="bad", instance="a"}', values: 0x20}
      - {series: 'streambayes_ready{model="good", instance="b"}', values: 0x8 1x12}
    alert_rule_test:
      - alertname: StreambayesNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad, instance: a}
            exp_annotations:
              summary: Worker a of bad is not ready.
              runbook: docs/monitoring.md#streambayesnotready

  - name: records wait and none is taken, but not an idle role or a busy one
    interval: 1m
    input_series:
      - {series: 'streambayes_lag_records{model="bad", role="learner"}', values: 3x20}
      - {series: 'streambayes_position_records{model="bad", role="learner"}', values: 500x20}
      - {series: 'streambayes_lag_records{model="bad", role="classifier"}', values: 3x20}
      - {series: 'streambayes_position_records{model="bad", role="classifier"}', values: 0+10x20}
      - {series: 'streambayes_lag_records{model="idle", role="learner"}', values: 0x20}
      - {series: 'streambayes_position_records{model="idle", role="learner"}', values: 500x20}
    alert_rule_test:
      - alertname: StreambayesStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, model: bad, role: learner}
            exp_annotations:
              summary: Records wait for bad, and no learner takes any.
              runbook: docs/monitoring.md#streambayesstalled

  - name: a backlog grows, but not one that shrinks or a small one that two replicas report
    interval: 1m
    input_series:
      - {series: 'streambayes_lag_records{model="bad", role="classifier"}', values: 20000+1000x30}
      - {series: 'streambayes_lag_records{model="draining", role="learner"}', values: 900000-1000x30}
      - {series: 'streambayes_lag_records{model="small", role="learner", instance="a"}', values: 9000x30}
      - {series: 'streambayes_lag_records{model="small", role="learner", instance="b"}', values: 9000x30}
    alert_rule_test:
      - alertname: StreambayesFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad, role: classifier}
            exp_annotations:
              summary: 40k records wait for bad's classifiers, which are not catching up.
              runbook: docs/monitoring.md#streambayesfallingbehind

  - name: one mirror of two is stale, but not after a short outage
    interval: 1m
    input_series:
      - {series: 'streambayes_mirror_staleness_seconds{model="bad", instance="a"}', values: 0+60x20}
      - {series: 'streambayes_mirror_staleness_seconds{model="bad", instance="b"}', values: 0x20}
      - {series: 'streambayes_mirror_staleness_seconds{model="good"}', values: 0x6 60+60x3 0x10}
    alert_rule_test:
      - alertname: StreambayesMirrorStale
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: A worker of bad has not been current with Redis for 10m 0s.
              runbook: docs/monitoring.md#streambayesmirrorstale

  - name: articles are lost, even before a worker's first scrape, but not hours ago
    interval: 1m
    input_series:
      - {series: 'streambayes_lost_articles_total{model="bad"}', values: 0x110 7x20}
      - {series: 'streambayes_lost_articles_total{model="new"}', values: _x110 7x20}
      - {series: 'streambayes_lost_articles_total{model="old"}', values: 0 7x130}
    alert_rule_test:
      - alertname: StreambayesArticlesLost
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: critical, model: bad}
            exp_annotations:
              summary: Retention removed articles that bad had not classified.
              runbook: docs/monitoring.md#streambayesarticleslost
          - exp_labels: {severity: critical, model: new}
            exp_annotations:
              summary: Retention removed articles that new had not classified.
              runbook: docs/monitoring.md#streambayesarticleslost

  - name: a tenth of what passes the filter is rejected, but not a hundredth or a handful
    interval: 1m
    input_series:
      - {series: 'streambayes_rejects_total{model="bad", role="learner"}', values: 0+10x20}
      - {series: 'streambayes_samples_total{model="bad", outcome="rejected"}', values: 0+10x20}
      - {series: 'streambayes_samples_total{model="bad", outcome="learned"}', values: 0+90x20}
      - {series: 'streambayes_samples_total{model="bad", outcome="filtered"}', values: 0+9000x20}
      - {series: 'streambayes_rejects_total{model="bad", role="classifier"}', values: 0+10x20}
      - {series: 'streambayes_articles_total{model="bad"}', values: 0+1000x20}
      - {series: 'streambayes_rejects_total{model="quiet", role="learner"}', values: 0+0.5x20}
      - {series: 'streambayes_samples_total{model="quiet", outcome="rejected"}', values: 0+0.5x20}
    alert_rule_test:
      - alertname: StreambayesRejecting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad, role: learner}
            exp_annotations:
              summary: bad's learners reject 10% of their records.
              runbook: docs/monitoring.md#streambayesrejecting

  - name: accuracy falls from 90% to 50%, but not in a model that was always there or one with few samples
    interval: 1m
    input_series:
      - {series: 'streambayes_audits_total{model="bad", verdict="right"}', values: 0+90x120 10850+50x40}
      - {series: 'streambayes_audits_total{model="bad", verdict="wrong"}', values: 0+10x120 1250+50x40}
      - {series: 'streambayes_audits_total{model="hard", verdict="right"}', values: 0+50x160}
      - {series: 'streambayes_audits_total{model="hard", verdict="wrong"}', values: 0+50x160}
      - {series: 'streambayes_audits_total{model="quiet", verdict="right"}', values: 0+2x120 240x40}
      - {series: 'streambayes_audits_total{model="quiet", verdict="wrong"}', values: 0x120 2+2x40}
    alert_rule_test:
      - {alertname: StreambayesAccuracyDropped, eval_time: 2h}
      - alertname: StreambayesAccuracyDropped
        eval_time: 2h20m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: bad's accuracy fell to 50%.
              runbook: docs/monitoring.md#streambayesaccuracydropped

  - name: held-out accuracy falls, but not where editors begin to send only mistakes or few samples are held out
    interval: 1m
    input_series:
      - {series: 'streambayes_held_out_accuracy_ratio{model="bad"}', values: 0.9x120 0.8x40}
      - {series: 'streambayes_held_out_samples{model="bad"}', values: 2000x160}
      - {series: 'streambayes_held_out_accuracy_ratio{model="small"}', values: 0.9x120 0.8x40}
      - {series: 'streambayes_held_out_samples{model="small"}', values: 40x160}
      - {series: 'streambayes_held_out_accuracy_ratio{model="edited"}', values: 0.81x160}
      - {series: 'streambayes_held_out_samples{model="edited"}', values: 2000x160}
      - {series: 'streambayes_audits_total{model="edited", verdict="right"}', values: 0+80x120 9604+4x40}
      - {series: 'streambayes_audits_total{model="edited", verdict="wrong"}', values: 0+20x120 2496+96x40}
    alert_rule_test:
      - {alertname: StreambayesAccuracyDropped, eval_time: 2h}
      - alertname: StreambayesAccuracyDropped
        eval_time: 2h20m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: bad's accuracy fell to 80%.
              runbook: docs/monitoring.md#streambayesaccuracydropped

  - name: unknown features rise from 5% to 60%, but not in a model that always had so many
    interval: 1m
    input_series:
      - {series: 'streambayes_unknown_features_ratio_sum{model="bad"}', values: 0+5x120 660+60x40}
      - {series: 'streambayes_unknown_features_ratio_count{model="bad"}', values: 0+100x160}
      - {series: 'streambayes_unknown_features_ratio_sum{model="steady"}', values: 0+60x160}
      - {series: 'streambayes_unknown_features_ratio_count{model="steady"}', values: 0+100x160}
    alert_rule_test:
      - alertname: StreambayesUnknownFeaturesRose
        eval_time: 2h20m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: bad has never seen 60% of its articles' features.
              runbook: docs/monitoring.md#streambayesunknownfeaturesrose

  - name: Redis fills, but not one with no limit or the same model's in another namespace
    interval: 1m
    input_series:
      - {series: 'streambayes_redis_memory_used_bytes{namespace="live", model="bad"}', values: 80x20}
      - {series: 'streambayes_redis_memory_limit_bytes{namespace="live", model="bad"}', values: 100x20}
      - {series: 'streambayes_redis_memory_used_bytes{namespace="trial", model="bad"}', values: 700x20}
      - {series: 'streambayes_redis_memory_limit_bytes{namespace="trial", model="bad"}', values: 1000x20}
      - {series: 'streambayes_redis_memory_used_bytes{model="unlimited"}', values: 80x20}
      - {series: 'streambayes_redis_memory_limit_bytes{model="unlimited"}', values: 0x20}
    alert_rule_test:
      - alertname: StreambayesRedisFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: live, model: bad}
            exp_annotations:
              summary: bad's Redis is 80% full.
              runbook: docs/monitoring.md#streambayesredisfilling
