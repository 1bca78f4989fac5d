storage:
  workspace: /var/lib/vikingbot
bot:
  gateway:
    host: 0.0.0.0
    token: ${VIKINGBOT_TOKEN}
  log:
    format: json
  # The model comes from OPENAI_API_KEY or ANTHROPIC_API_KEY, unless bot.agents names one.
  # `vikingbot init --print` tests a model and a channel, and prints their settings.
  # channels:
  #   - type: telegram
  #     token: ${TELEGRAM_TOKEN}
