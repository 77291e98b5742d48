# Alerts for rxactly apps. The thresholds are starting points: see docs/monitoring.md.
groups:
  - name: rxactly
    rules:
      # Both conditions, so that neither a backlog that is being worked off nor a small one that drifts will fire it.
      - alert: RxactlyBacklogGrowing
        expr: |
          sum by (topology, topic) (rxactly_lag_records) > 1000
          and deriv((sum by (topology, topic) (rxactly_lag_records))[10m:1m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.topology }} is falling behind on {{ $labels.topic }}'
          description: Add instances or partitions, or find the slow step on the status page.

      # Every member counts each rebalance, so this takes the most that one saw. A rolling deploy ends before `for` does.
      - alert: RxactlyRebalanceStorm
        expr: max by (topology) (increase(rxactly_rebalances_total[5m])) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.topology }} keeps rebalancing'
          description: Look for an instance that restarts, blocks its event loop or loses its network.

      - alert: RxactlyBlockedByOpenTransaction
        expr: max by (topology, topic, partition) (rxactly_blocked_seconds) > 120
        labels:
          severity: critical
        annotations:
          summary: "Another producer's open transaction blocks {{ $labels.topic }}, partition {{ $labels.partition }}"
          description: Its producer has to end it, and restarting the app will not help. kafka-transactions.sh finds it.

      - alert: RxactlyNotLive
        expr: min by (topology) (rxactly_live) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.topology }} has ended or makes no progress'
          description: /livez gives the reason.

      - alert: RxactlyPaused
        expr: sum by (topology) (rxactly_tasks{activity="paused"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.topology }} waits for something that is down'
          description: The recent errors on the status page name it.

      - alert: RxactlyRecovering
        expr: sum by (topology) (increase(rxactly_recoveries_total[5m])) > 3
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.topology }} keeps going back to its last commit'
          description: Nothing is lost or doubled, but work is repeated. Check the brokers and the network.

      - alert: RxactlyDeadLetters
        expr: sum by (topology, step) (increase(rxactly_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: 'Step {{ $labels.step }} of {{ $labels.topology }} has set records aside'
          description: Mend the cause, and send the dead letters back.
