# Alerting rules for Lockstep. docs/guides/alerts.md says what each means.
# They expect a scrape job named "lockstep". Every replica gives the same figures for the fleet, hence `max`.
groups:
  - name: lockstep
    rules:
      - alert: LockstepDown
        expr: absent(up{job="lockstep"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Lockstep server answers the scrape
          description: Check the servers, their database, and that the scrape's token has not expired.

      - alert: LockstepReplicaDown
        expr: up{job="lockstep"} == 0 and on (job) max by (job) (up{job="lockstep"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The replica {{ $labels.instance }} does not answer the scrape
          description: Other replicas still do. Read its log.

      - alert: LockstepServerErrors
        expr: |
          sum by (job) (rate(lockstep_http_request_duration_seconds_count{status=~"5.."}[5m]))
            / sum by (job) (rate(lockstep_http_request_duration_seconds_count[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Lockstep fails {{ $value | humanizePercentage }} of its calls
          description: Read the servers' logs, and check the database.

      - alert: LockstepDevicesNonCompliant
        expr: max by (job) (lockstep_devices{verdict="non-compliant"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} device(s) are non-compliant'
          description: 'Run: lockstep devices list --verdict non-compliant'

      - alert: LockstepFleetNonCompliant
        expr: |
          max by (job) (lockstep_devices{verdict="non-compliant"}) >= 5
            and max by (job) (lockstep_devices{verdict="non-compliant"})
              > 0.1 * sum by (job) (max by (job, verdict) (lockstep_devices))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} devices are non-compliant, which is over a tenth of the fleet'
          description: 'Look for one cause, such as a publish or a client update. Run: lockstep findings'

      # A sleeping laptop is unknown, so this waits out a long weekend. It looks back, where `for` would start again
      # after each failed scrape.
      - alert: LockstepFleetUnknown
        expr: |
          min_over_time((
            max by (job) (lockstep_devices{verdict="unknown"}) / sum by (job) (max by (job, verdict) (lockstep_devices))
          )[4d:15m]) > 0.5
            and on (job) max_over_time(lockstep_devices{verdict="unknown"}[1d] offset 4d)
        labels: { severity: warning }
        annotations:
          summary: Over half of the fleet has been unknown for four days
          description: 'Run: lockstep devices list --verdict unknown'

      - alert: LockstepDeliveryFailing
        expr: max by (job, queue) (lockstep_delivery_failed_attempts) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The receiver of {{ $labels.queue }} takes nothing
          description: 'Nothing is lost meanwhile. To see why, run: lockstep alerts status'

      - alert: LockstepDeliveryBacklog
        expr: |
          max by (job, queue) (lockstep_delivery_pending)
            and max by (job, queue) (lockstep_delivery_delay_seconds) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} wait in {{ $labels.queue }}, the oldest for over 15 minutes'
          description: 'The receiver is down or too slow. Run: lockstep alerts status'
