# Example Prometheus rules for `trueup daemon`. This is a rule file, not a manifest:
# list it under `rule_files`, or put it in the `spec` of a PrometheusRule.
# With several installations, or a dry-run daemon beside the real one, give each its own `job`.
groups:
  - name: trueup
    rules:
      - alert: TrueupAbsent
        expr: absent(trueup_info)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No trueup daemon is being scraped.

      - alert: TrueupNoLeader
        expr: max by (job, cluster, shard) (trueup_leader) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Nothing syncs shard {{ $labels.shard }} on {{ $labels.cluster }}. Look for "cannot hold the Lease" in the log.

      - alert: TrueupShardMissing
        expr: count by (job) (count by (job, shard) (trueup_info)) < max by (job) (trueup_shards)
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A shard has no daemon, so its apps are not synced.

      - alert: TrueupAppFailing
        expr: max by (job, app, cluster) (trueup_app_state{state="failed"}) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.app }} does not sync on {{ $labels.cluster }}."

      - alert: TrueupAppBehind
        expr: max by (job, app, cluster) (trueup_app_state{state=~"out-of-sync|blocked"}) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.cluster }} differs from git, or waits for another app."

      - alert: TrueupAppAwaitsApproval
        expr: max by (job, app, cluster) (trueup_app_state{state="awaiting-approval"}) == 1
        for: 24h
        labels: { severity: warning }
        annotations:
          summary: "A plan for {{ $labels.app }} on {{ $labels.cluster }} has waited a day for `trueup approve`."

      - alert: TrueupAppRolledBack
        expr: max by (job, app, cluster) (trueup_app_rolled_back) == 1
        labels: { severity: warning }
        annotations:
          summary: "A release of {{ $labels.app }} failed on {{ $labels.cluster }} and was rolled back. `trueup status` says why."

      - alert: TrueupAppDown
        expr: max by (job, app, cluster) (trueup_app_health{health="failed"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "An object of {{ $labels.app }} has failed on {{ $labels.cluster }}. `trueup status` says which, and why."

      - alert: TrueupAppUnhealthy
        expr: max by (job, app, cluster) (trueup_app_health{health=~"failed|progressing"}) == 1
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.app }} is not healthy on {{ $labels.cluster }}."

      # Raise the limit if an app's schedule is slower than hourly.
      - alert: TrueupAppNotChecked
        expr: time() - max by (job, app, cluster) (trueup_app_checked_timestamp_seconds) > 7200
        labels: { severity: warning }
        annotations:
          summary: No pass over {{ $labels.app }} on {{ $labels.cluster }} has ended for two hours.

      - alert: TrueupRepeatedDrift
        expr: sum by (job, app, cluster) (increase(trueup_drift_total[1h])) > 10
        labels: { severity: warning }
        annotations:
          summary: Something keeps changing {{ $labels.app }} on {{ $labels.cluster }}. Its page names the field manager.

      - alert: TrueupErrors
        expr: max by (job) (trueup_errors) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A source cannot be fetched, apps cannot be listed or the config did not reload. See `errors` in /api/v1/apps.

      - alert: TrueupWatchesDown
        expr: max by (job, cluster) (trueup_watches{state="down"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Drift on {{ $labels.cluster }} is noticed late. The daemon needs `list` and `watch` on every kind that it manages.
