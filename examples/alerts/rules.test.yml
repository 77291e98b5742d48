# promtool test rules examples/alerts/rules.test.yml
rule_files: [rules.yml]
tests:
  - name: a backlog fires while it grows, but not while it shrinks or stays small
    interval: 1m
    input_series:
      - { series: 'rxactly_lag_records{topology="growing",topic="in",partition="0"}', values: 0+100x40 }
      - { series: 'rxactly_lag_records{topology="growing",topic="in",partition="1"}', values: 0+100x40 }
      - { series: 'rxactly_lag_records{topology="shrinking",topic="in",partition="0"}', values: 90000-1000x40 }
      - { series: 'rxactly_lag_records{topology="small",topic="in",partition="0"}', values: 0+5x40 }
    promql_expr_test:
      - expr: count by (alertname, topology) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{alertname="RxactlyBacklogGrowing",topology="growing"}', value: 1 }]

  - name: rebalances fire when they go on, but not for a deploy
    interval: 1m
    input_series:
      - { series: 'rxactly_rebalances_total{topology="storm"}', values: 0+3x40 }
      - { series: 'rxactly_rebalances_total{topology="deploy"}', values: 0x15 0+6x5 30x20 }
    promql_expr_test:
      - expr: count by (alertname, topology) (max_over_time(ALERTS{alertstate="firing"}[40m]))
        eval_time: 40m
        exp_samples: [{ labels: '{alertname="RxactlyRebalanceStorm",topology="storm"}', value: 1 }]

  - name: each other alert fires for its cause, and none for an idle app
    interval: 1m
    input_series:
      - { series: 'rxactly_blocked_seconds{topology="blocked",topic="in",partition="0"}', values: 0+60x20 }
      - { series: 'rxactly_live{topology="stuck"}', values: 0x20 }
      - { series: 'rxactly_tasks{topology="paused",activity="paused"}', values: 1x20 }
      - { series: 'rxactly_recoveries_total{topology="recovering"}', values: 0+2x20 }
      - { series: 'rxactly_dead_letters_total{topology="failing",step="charge"}', values: 0x15 1x5 }
      - { series: 'rxactly_blocked_seconds{topology="idle",topic="in",partition="0"}', values: 0x20 }
      - { series: 'rxactly_live{topology="idle"}', values: 1x20 }
      - { series: 'rxactly_tasks{topology="idle",activity="idle"}', values: 4x20 }
      - { series: 'rxactly_recoveries_total{topology="idle"}', values: 7x20 }
      - { series: 'rxactly_dead_letters_total{topology="idle",step="charge"}', values: 3x20 }
    promql_expr_test:
      - expr: count by (alertname, topology) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="RxactlyBlockedByOpenTransaction",topology="blocked"}', value: 1 }
          - { labels: '{alertname="RxactlyNotLive",topology="stuck"}', value: 1 }
          - { labels: '{alertname="RxactlyPaused",topology="paused"}', value: 1 }
          - { labels: '{alertname="RxactlyRecovering",topology="recovering"}', value: 1 }
          - { labels: '{alertname="RxactlyDeadLetters",topology="failing"}', value: 1 }
