# promtool test rules deploy/prometheus/alerts.test.yaml
# Each case lists every alert that fires, so it also shows that the others do not.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: one replica stops, and then the other
    interval: 1m
    input_series:
      - { series: 'up{job="lockstep", instance="a"}', values: 1x10 0x60 }
      - { series: 'up{job="lockstep", instance="b"}', values: 1x40 0x30 }
    promql_expr_test:
      - { expr: &firing 'count by (alertname, queue) (ALERTS{alertstate="firing"})', eval_time: 20m }
      - expr: *firing
        eval_time: 35m
        exp_samples: [{ labels: '{alertname="LockstepReplicaDown"}', value: 1 }]
      - expr: *firing
        eval_time: 55m
        exp_samples: [{ labels: '{alertname="LockstepDown"}', value: 1 }]

  - name: the job is not scraped at all
    interval: 1m
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="LockstepDown"}', value: 1 }]

  - name: a few errors, and then many
    interval: 1m
    input_series:
      - &up { series: 'up{job="lockstep"}', values: 1x3000 }
      - series: lockstep_http_request_duration_seconds_count{job="lockstep", status="200"}
        values: 0+100x60
      - series: lockstep_http_request_duration_seconds_count{job="lockstep", status="503"}
        values: 0+1x29 30+50x30
    promql_expr_test:
      - { expr: *firing, eval_time: 30m }
      - expr: *firing
        eval_time: 50m
        exp_samples: [{ labels: '{alertname="LockstepServerErrors"}', value: 1 }]

  - name: a few devices lapse, and then many, as two replicas tell it
    interval: 1m
    input_series:
      - *up
      - { series: 'lockstep_devices{job="lockstep", instance="a", verdict="compliant"}', values: 90x90 }
      - { series: 'lockstep_devices{job="lockstep", instance="b", verdict="compliant"}', values: 90x90 }
      - series: lockstep_devices{job="lockstep", instance="a", verdict="non-compliant"}
        values: 0x29 6x29 12x30
      - series: lockstep_devices{job="lockstep", instance="b", verdict="non-compliant"}
        values: 0x29 6x29 12x30
    promql_expr_test:
      - { expr: *firing, eval_time: 40m }
      - expr: *firing
        eval_time: 55m
        exp_samples: [{ labels: '{alertname="LockstepDevicesNonCompliant"}', value: 1 }]
    alert_rule_test:
      - alertname: LockstepFleetNonCompliant
        eval_time: 70m
        exp_alerts:
          - exp_labels: { job: lockstep, severity: critical }
            exp_annotations:
              summary: 12 devices are non-compliant, which is over a tenth of the fleet
              description: 'Look for one cause, such as a publish or a client update. Run: lockstep findings'

  - name: a fleet sleeps for a long weekend, wakes for an hour, and then stays away
    interval: 5m
    input_series:
      - *up
      - { series: 'lockstep_devices{job="lockstep", verdict="unknown"}', values: 90x1056 10x12 90x1300 }
      - { series: 'lockstep_devices{job="lockstep", verdict="compliant"}', values: 10x1056 90x12 10x1300 }
    promql_expr_test:
      - { expr: *firing, eval_time: 87h }
      - { expr: *firing, eval_time: 180h }
      - expr: *firing
        eval_time: 190h
        exp_samples: [{ labels: '{alertname="LockstepFleetUnknown"}', value: 1 }]

  - name: Slack refuses, one queue of the webhook is slow, and the other is busy but keeps up
    interval: 1m
    input_series:
      - *up
      - { series: 'lockstep_delivery_failed_attempts{job="lockstep", queue="slack"}', values: 0 1+1x40 }
      - {
          series: 'lockstep_delivery_failed_attempts{job="lockstep", queue="webhook-audit"}',
          values: 1x3 0x40,
        }
      - { series: 'lockstep_delivery_pending{job="lockstep", queue="webhook-audit"}', values: 5000x40 }
      - { series: 'lockstep_delivery_delay_seconds{job="lockstep", queue="webhook-audit"}', values: 30x40 }
      - { series: 'lockstep_delivery_pending{job="lockstep", queue="webhook-alerts"}', values: 7x40 }
      - { series: 'lockstep_delivery_delay_seconds{job="lockstep", queue="webhook-alerts"}', values: 0+60x40 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="LockstepDeliveryFailing", queue="slack"}', value: 1 }
          - { labels: '{alertname="LockstepDeliveryBacklog", queue="webhook-alerts"}', value: 1 }
