# Every replica reports the same gauges from the database, hence max. A channel is
# connected on one replica.
groups:
  - name: vikingbot
    rules:
      - alert: VikingBotChannelDown
        expr: max by (account, agent, channel) (vikingbot_channel_up) == 0
        for: 5m
        annotations:
          summary: "{{ $labels.channel }} is not connected. `vikingbot channels` names the fix."
      - alert: VikingBotQueueStuck
        expr: max by (account, agent) (vikingbot_queue_age_seconds) > 600
        for: 5m
        annotations:
          summary: "A question to {{ $labels.account }}/{{ $labels.agent }} has waited over ten minutes."
      - alert: VikingBotSendFailed
        expr: max by (account, agent) (delta(vikingbot_failed_sends[15m])) > 0
        annotations:
          summary: "A reply of {{ $labels.account }}/{{ $labels.agent }} was given up on. `vikingbot outbox` lists it."
      - alert: VikingBotModelFailing
        expr: >-
          sum by (account, agent, model) (rate(vikingbot_model_calls_total{outcome="error"}[10m]))
          / sum by (account, agent, model) (rate(vikingbot_model_calls_total[10m])) > 0.5
        for: 10m
        annotations:
          summary: "Most calls to {{ $labels.model }} fail. `vikingbot doctor` says why."
      - alert: VikingBotBudgetNearlySpent
        expr: max by (account) (vikingbot_account_tokens_today) / (max by (account) (vikingbot_account_tokens_limit) > 0) > 0.9
        annotations:
          summary: "{{ $labels.account }} has spent nine tenths of today's tokens."
      - alert: VikingBotDistillingBehind
        expr: max by (account, agent) (vikingbot_distilling_lag_seconds) > 86400
        for: 1h
        annotations:
          summary: "Messages have waited a day to be distilled. `vikingbot memory status` shows where."
      - alert: VikingBotDatabaseDown
        expr: vikingbot_database_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."
      - alert: VikingBotReloadFailed
        expr: vikingbot_last_reload_successful == 0
        annotations:
          summary: "{{ $labels.instance }} refused its new settings, and runs on the old. Its log says why."
