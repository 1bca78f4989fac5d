# Common settings; docs/settings.md explains them and leads to the rest.
storage:
  workspace: ~/.openviking/data

bot:
  mode: normal
  timezone: Europe/Berlin
  admins: ["telegram:12345", "slack:U024BE7LH"]
  teams:
    release: ["telegram:-1001234567890", "slack:C0123456789"]

  agents:
    credentials: # in failover order
      - id: main
        provider: anthropic
        model: claude-sonnet-5-5
        api_key: ${ANTHROPIC_API_KEY}
      - id: local
        model: qwen3
        api_base: http://localhost:8080/v1
        extra_headers: {X-Team: release}
        extra_request_body:
          chat_template_kwargs: {enable_thinking: false}
    max_tokens: 4096
    timeout: 60
    failback_timeout_seconds: 600
    max_tool_iterations: 50
  transcription:
    api_base: http://localhost:8000/v1
    model: whisper-1
  budget:
    daily_tokens: 2000000
  ov_server:
    memory_recall_max_chars: 4000

  gateway:
    host: 0.0.0.0
    port: 18790
    token: ${GATEWAY_TOKEN}
  database:
    url: postgres://vikingbot@localhost/vikingbot
  redis:
    url: redis://localhost:6379/0

  channels:
    - type: telegram
      token: ${TELEGRAM_TOKEN}
      allow_from: [12345]
      allow_bots: false
      pacing: true
      engage: helpful
      rooms:
        "-1001234567890": {engage: mention}
    - type: slack
      id: work
      bot_token: ${SLACK_BOT_TOKEN}
      app_token: ${SLACK_APP_TOKEN}
    - type: discord
      enabled: false # so its variable need not be set
      token: ${DISCORD_TOKEN}
